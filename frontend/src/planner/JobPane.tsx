import { Anchor, Button, CloseButton, Group, Tabs } from "@mantine/core";
import { useSessionStorage } from "@mantine/hooks";
import { Braces } from "lucide-react";
import { type DragEvent, type Ref, useImperativeHandle, useMemo, useRef } from "react";
import { flushSync } from "react-dom";
import { api, NOT_LIVE, type Schemas } from "../api/client";
import bench from "../plan/workbench.module.css";
import { Callout } from "../ui/Callout";
import { Hint } from "../ui/Page";
import { Empty, Refusal } from "../ui/states";
import { type Draft, type DraftState, isJson } from "./draft";
import type { Vocabulary } from "./editor/completion";
import { type EditorHandle, HclEditor } from "./editor/HclEditor";
import { JobForm, tasksIn } from "./form/JobForm";
import type { Outline } from "./hcl/outline";
import type { Opening } from "./opening";
import styles from "./planner.module.css";
import { declaredIn, Variables } from "./Variables";

export type PaneHandle = EditorHandle;

/** Whether a problem has a place in the job's own text, and not in a variable or another file. */
export const isInSource = ({ place }: Schemas["Problem"], draft: Draft) =>
  place.line > 0 && place.file === draft.file;

interface Props {
  state: DraftState;
  root: Outline;
  opening: Opening;
  problems?: readonly Schemas["Problem"][];
  /** Given when the server can read the text. */
  onRewrite?(): void;
  ref: Ref<PaneHandle>;
}

/** The job, as a form and as text. Both stay mounted, so the editor keeps its history. */
export function JobPane({ state, root, opening, problems, onRewrite, ref }: Props) {
  const { draft, change } = state;
  const [tab, setTab] = useSessionStorage({
    key: "bayplan planner tab",
    defaultValue: "form",
    getInitialValueInEffect: false,
  });
  const editor = useRef<EditorHandle>(null);
  useImperativeHandle(ref, () => ({
    goTo(place) {
      flushSync(() => setTab("hcl"));
      editor.current?.goTo(place);
    },
  }));
  const job = api.useQuery("get", "/api/editor/syntax", undefined, NOT_LIVE).data;
  const resources = api.useQuery("get", "/api/resources").data?.items ?? [];
  const marked = useMemo(
    () => problems?.filter((each) => isInSource(each, draft)),
    [problems, draft],
  );
  const variables = declaredIn(root).size;

  function onDrop(event: DragEvent) {
    const [file] = event.dataTransfer.files;
    if (!file) return;
    // The editor would read it too, and with no regard for its encoding.
    event.preventDefault();
    event.stopPropagation();
    opening.openFile(file);
  }

  return (
    <Tabs
      className={styles.tabs}
      value={tab}
      keepMountedMode="display-none"
      onChange={(value) => setTab(value ?? "form")}
      onDragOver={(event) => event.dataTransfer.types.includes("Files") && event.preventDefault()}
      onDropCapture={onDrop}
    >
      <Tabs.List>
        <Tabs.Tab value="form">Form</Tabs.Tab>
        <Tabs.Tab value="hcl">{isJson(draft.source) ? "JSON" : "HCL"}</Tabs.Tab>
        <Tabs.Tab value="variables">Variables {variables > 0 && <Hint>{variables}</Hint>}</Tabs.Tab>
      </Tabs.List>
      <Notes state={state} opening={opening} />
      <Tabs.Panel value="form" className={bench.scroll}>
        {tab === "form" && (
          <FormOrReason
            state={state}
            root={root}
            onRewrite={onRewrite}
            onEdit={() => setTab("hcl")}
          />
        )}
      </Tabs.Panel>
      <Tabs.Panel value="hcl" className={styles.editor}>
        <HclEditor
          ref={editor}
          label="Job file"
          hint="Paste a Nomad job (HCL or JSON) or a Chronos job, or drop its file here."
          value={draft.source}
          onChange={(source) => change({ source })}
          problems={marked}
          vocabulary={{ job, resources } as Vocabulary}
        />
      </Tabs.Panel>
      <Tabs.Panel value="variables" className={bench.scroll}>
        <Variables root={root} draft={draft} onChange={change} onRefuse={opening.refuse} />
      </Tabs.Panel>
    </Tabs>
  );
}

function FormOrReason(props: Pick<Props, "state" | "root" | "onRewrite"> & { onEdit(): void }) {
  const { state, root, onRewrite, onEdit } = props;
  const { source } = state.draft;
  if (!isJson(source) && root.sound && tasksIn(root).length > 0) {
    return <JobForm root={root} edit={(edit) => state.change({ source: edit(source) })} />;
  }
  if (onRewrite) {
    const action = <Button onClick={onRewrite}>Rewrite it as HCL</Button>;
    return (
      <Empty icon={Braces} title="The form edits plain HCL" action={action}>
        This job can be planned and applied as it is. Rewriting gives the same job, and can be
        undone.
      </Empty>
    );
  }
  const action = (
    <Button variant="default" onClick={onEdit}>
      Go to the text
    </Button>
  );
  return (
    <Empty icon={Braces} title="The form cannot show this text yet" action={action}>
      It needs a job with a group and a task, and no syntax error. Your text is kept as it is.
    </Empty>
  );
}

function Notes({ state, opening }: Pick<Props, "state" | "opening">) {
  const { replaced, saved, replace, forget } = state;
  return (
    <>
      {opening.error !== undefined && (
        <Group className={styles.note} gap={4} wrap="nowrap" justify="space-between">
          <Refusal error={opening.error} />
          <CloseButton aria-label="Dismiss" onClick={() => opening.refuse(undefined)} />
        </Group>
      )}
      {!saved && (
        <div className={styles.note}>
          <Callout tone="warn">
            This browser cannot keep the draft. Download it before you leave.
          </Callout>
        </div>
      )}
      {replaced && (
        <Group className={styles.note} gap={8} py={2} pl={12} wrap="nowrap">
          <Hint>{replaced.by}.</Hint>
          <Anchor
            component="button"
            size="xs"
            onClick={() => replace(replaced.draft, "Brought back a draft")}
          >
            Bring back the draft before
          </Anchor>
          <CloseButton ml="auto" size="sm" aria-label="Forget the draft before" onClick={forget} />
        </Group>
      )}
    </>
  );
}
