import { Textarea } from "@mantine/core";
import { Field } from "../ui/Field";
import { readText } from "../ui/files";
import { OpenButton } from "../ui/OpenButton";
import { Hint } from "../ui/Page";
import type { Draft } from "./draft";
import { Removable, Section } from "./form/fields";
import { attributeIn, type Block, blocksOf } from "./hcl/outline";
import { TEXT } from "./hcl/values";

interface Props {
  root: Block;
  draft: Draft;
  onChange(part: Partial<Draft>): void;
  onRefuse(error: unknown): void;
}

/** The file's variables, by name, from both ways of declaring them. */
export function declaredIn(root: Block) {
  const full = blocksOf(root, "variable").map((block) => {
    const about = TEXT.read(attributeIn(block, "description")?.source ?? '""');
    return [
      block.label?.text ?? "",
      { usual: attributeIn(block, "default")?.source, about },
    ] as const;
  });
  const short = blocksOf(root, "variables")
    .flatMap(({ attributes }) => attributes)
    .map(({ name, source }) => [name, { usual: source }] as const);
  return new Map<string, { usual?: string; about?: string }>([...full, ...short]);
}

const omit = (entries: Record<string, string>, name: string) =>
  Object.fromEntries(Object.entries(entries).filter(([each]) => each !== name));

export function Variables({ root, draft, onChange, onRefuse }: Props) {
  const { variables } = draft;
  const declared = declaredIn(root);
  const names = [...new Set([...declared.keys(), ...Object.keys(variables)])];
  const set = (name: string, value: string) =>
    onChange({ variables: value ? { ...variables, [name]: value } : omit(variables, name) });
  return (
    <>
      <Section title="Variables">
        {names.length === 0 && <Hint>The job declares none. Add a variable block to the HCL.</Hint>}
        {names.map((name) => (
          <Field
            key={name}
            label={name}
            description={
              declared.has(name) ? declared.get(name)?.about : "The job no longer declares it."
            }
            placeholder={declared.get(name)?.usual ?? "no default"}
            value={Object.hasOwn(variables, name) ? (variables[name] ?? "") : ""}
            onChange={(value) => set(name, value)}
          />
        ))}
      </Section>
      <Attachments
        title="Variable files"
        noun="variable file"
        about="A value typed above wins over a file's, and a later file over an earlier one."
        files={draft.var_files}
        onChange={(var_files) => onChange({ var_files })}
        onRefuse={onRefuse}
      />
      <Attachments
        title="Files that the job reads"
        noun="file"
        about="The server reads no file of its own: file() sees only these."
        files={draft.files}
        onChange={(files) => onChange({ files })}
        onRefuse={onRefuse}
      />
    </>
  );
}

interface AttachmentsProps {
  title: string;
  noun: string;
  about: string;
  files: Record<string, string>;
  onChange(files: Record<string, string>): void;
  onRefuse(error: unknown): void;
}

function Attachments({ title, noun, about, files, onChange, onRefuse }: AttachmentsProps) {
  async function attach(chosen: File[]) {
    const read = await Promise.all(chosen.map(async (file) => [file.name, await readText(file)]));
    onChange({ ...files, ...Object.fromEntries(read) });
  }
  const rename = (old: string, name: string) =>
    !Object.hasOwn(files, name) &&
    onChange(
      Object.fromEntries(
        Object.entries(files).map(([each, text]) => [each === old ? name : each, text]),
      ),
    );
  const add = (
    <OpenButton multiple size="compact-xs" onOpen={(chosen) => attach(chosen).catch(onRefuse)}>
      Add {noun}
    </OpenButton>
  );
  return (
    <Section title={title} action={add}>
      <Hint>{about}</Hint>
      {Object.entries(files).map(([name, text], position) => (
        // biome-ignore lint/suspicious/noArrayIndexKey: its name changes as it is typed
        <Removable key={position} name={name} onRemove={() => onChange(omit(files, name))}>
          <Field aria-label="Path" value={name} onChange={(typed) => rename(name, typed)} />
          <Textarea
            aria-label={`Text of ${name}`}
            rows={5}
            resize="vertical"
            spellCheck={false}
            styles={{ input: { fontFamily: "var(--mantine-font-family-monospace)" } }}
            value={text}
            onChange={(event) => onChange({ ...files, [name]: event.currentTarget.value })}
          />
        </Removable>
      ))}
    </Section>
  );
}
