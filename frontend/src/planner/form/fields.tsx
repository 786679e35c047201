/** Controls that show a part of the job's HCL and change that part alone. */

import { ActionIcon, Button, Checkbox, NativeSelect, type TextInputProps } from "@mantine/core";
import { Plus, X } from "lucide-react";
import { createContext, type ReactNode, use, useState } from "react";
import { Field } from "../../ui/Field";
import { type Edit, setAttribute, setLabel } from "../hcl/edits";
import { attributeIn, type Block, blockAt, outline, type Path } from "../hcl/outline";
import { type Codec, FIGURE, quote, TEXT } from "../hcl/values";
import styles from "./form.module.css";

export const SourceContext = createContext({ root: outline("") as Block, edit(_: Edit) {} });

export function useSource() {
  const { root, edit } = use(SourceContext);
  return {
    edit,
    block: (path: Path) => blockAt(root, path),
    source: (path: Path, name: string) => attributeIn(blockAt(root, path), name)?.source,
  };
}

type Look = Omit<TextInputProps, "onChange" | "value" | "name"> & { unit?: string };

interface TypedProps extends Look {
  /** Undefined when only the editor can change it. */
  value: string | undefined;
  onChange(typed: string): void;
}

/** While it has focus it shows what was typed ("4 Gi"), and not what that became (4096). */
export function TypedField({ value, onChange, unit, ...rest }: TypedProps) {
  const [typed, setTyped] = useState<string>();
  if (value === undefined) {
    return <Field {...rest} disabled value="" placeholder="Set in the HCL" onChange={onChange} />;
  }
  const shown = typed ?? value;
  return (
    <Field
      {...rest}
      rightSection={unit && !/[a-z]/i.test(shown) && <span className={styles.unit}>{unit}</span>}
      rightSectionWidth={unit ? 38 : undefined}
      rightSectionPointerEvents="none"
      value={shown}
      onBlur={() => setTyped(undefined)}
      onChange={(text) => {
        setTyped(text);
        onChange(text);
      }}
    />
  );
}

interface At {
  path: Path;
  name: string;
}

interface AttributeProps extends At, Look {
  codec?: Codec;
  /** Write an empty string when it is cleared, so that its block stays. */
  kept?: boolean;
}

export function AttributeField({ path, name, codec = FIGURE, kept, ...rest }: AttributeProps) {
  const { source, edit } = useSource();
  const written = source(path, name);
  return (
    <TypedField
      {...rest}
      value={written === undefined ? "" : codec.read(written)}
      onChange={(typed) =>
        edit(setAttribute(path, name, typed.trim() || kept ? codec.write(typed) : undefined))
      }
    />
  );
}

export function LabelField({ path, ...rest }: Look & { path: Path }) {
  const { block, edit } = useSource();
  return (
    <TypedField
      {...rest}
      value={block(path)?.label?.text}
      onChange={(typed) => edit(setLabel(path, typed))}
    />
  );
}

interface ChoiceProps {
  label?: string;
  "aria-label"?: string;
  /** Words by value. The empty value leaves the attribute out. */
  choices: Record<string, string>;
}

/** A value that is not among the choices is added to them, and so never silently replaced. */
export function Choice(props: ChoiceProps & { value: string; onChange(value: string): void }) {
  const { choices, value, onChange, ...rest } = props;
  const all = Object.hasOwn(choices, value) ? choices : { ...choices, [value]: value };
  return (
    <NativeSelect
      {...rest}
      data={Object.entries(all).map(([each, label]) => ({ value: each, label }))}
      value={value}
      onChange={(event) => onChange(event.currentTarget.value)}
    />
  );
}

export function AttributeChoice({ path, name, ...rest }: At & ChoiceProps) {
  const { source, edit } = useSource();
  const written = source(path, name);
  return (
    <Choice
      {...rest}
      value={written === undefined ? "" : (TEXT.read(written) ?? written)}
      onChange={(value) => edit(setAttribute(path, name, value ? quote(value) : undefined))}
    />
  );
}

export function AttributeCheck({ path, name, label }: At & { label: string }) {
  const { source, edit } = useSource();
  const written = source(path, name) ?? "false";
  return (
    <Checkbox
      label={label}
      checked={written === "true"}
      indeterminate={!["true", "false"].includes(written)}
      onChange={() => edit(setAttribute(path, name, written === "true" ? undefined : "true"))}
    />
  );
}

export function Section(props: { title: string; action?: ReactNode; children?: ReactNode }) {
  return (
    <section className={styles.section} aria-label={props.title}>
      <header>
        <h3>{props.title}</h3>
        {props.action}
      </header>
      {props.children}
    </section>
  );
}

export function Row({ children }: { children: ReactNode }) {
  return <div className={styles.row}>{children}</div>;
}

export function AddButton({ noun, onClick }: { noun: string; onClick(): void }) {
  return (
    <Button variant="default" size="compact-xs" leftSection={<Plus size={12} />} onClick={onClick}>
      Add {noun}
    </Button>
  );
}

export function Removable(props: { name: string; onRemove(): void; children: ReactNode }) {
  return (
    <fieldset className={styles.item} aria-label={props.name}>
      <div>{props.children}</div>
      <ActionIcon size={30} aria-label={`Remove ${props.name}`} onClick={props.onRemove}>
        <X size={14} />
      </ActionIcon>
    </fieldset>
  );
}
