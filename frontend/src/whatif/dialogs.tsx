import { Paper } from "@mantine/core";
import { useMemo, useState } from "react";
import { api, NOT_LIVE, type Schemas } from "../api/client";
import { nodesInTitle } from "../nodes/dialogs";
import { changeBetween, draftOf, mistakeIn } from "../nodes/edit/draft";
import { NodeFields } from "../nodes/edit/NodeFields";
import { HclEditor } from "../planner/editor/HclEditor";
import { AttributeField, LabelField, Removable, Row, SourceContext } from "../planner/form/fields";
import { type Edit, removeBlock } from "../planner/hcl/edits";
import { blockAt, blocksOf, outline } from "../planner/hcl/outline";
import { TEXT } from "../planner/hcl/values";
import { Callout } from "../ui/Callout";
import { Field } from "../ui/Field";
import { FormDialog } from "../ui/FormDialog";
import { Hint } from "../ui/Page";
import { type Change, requestOf } from "./scenario";

interface Props {
  nodes: string[];
  earlier: readonly Change[];
  onAdd(change: Change): void;
  onClose(): void;
}

/** A change is tried before it is kept, so a mistake is shown where it can still be mended. */
function useTrial({ earlier, onAdd, onClose }: Props, change: Change | undefined) {
  const trial = api.useMutation("post", "/api/what-if");
  return {
    action: "Try it",
    mutation: trial,
    disabled: !change,
    onClose,
    // The new change goes first, so that an error's line is the line in the dialog.
    onSubmit: () =>
      change &&
      trial.mutate({ body: requestOf([change, ...earlier]) }, { onSuccess: () => onAdd(change) }),
  };
}

export function CopyDialog(props: Props) {
  const { nodes } = props;
  const [typed, setTyped] = useState("1");
  const isCount = /^\s*[1-9]\d*\s*$/.test(typed);
  const trial = useTrial(
    props,
    isCount ? { kind: "copy", nodes, count: Number(typed) } : undefined,
  );
  return (
    <FormDialog title={`Add copies of ${nodesInTitle(nodes)}`} {...trial}>
      <Field
        label={nodes.length > 1 ? "Copies of each" : "Copies"}
        inputMode="numeric"
        data-autofocus
        error={!isCount && "Give a whole number, 1 or more."}
        value={typed}
        onChange={setTyped}
      />
    </FormDialog>
  );
}

export function ResizeDialog(props: Props) {
  const [name = "", ...others] = props.nodes;
  const enabled = others.length === 0;
  const detail = api.useQuery(
    "get",
    "/api/nodes/{name}",
    { params: { path: { name } } },
    { ...NOT_LIVE, enabled },
  );
  if (enabled && detail.isPending) return null;
  return <ResizeForm {...props} form={enabled ? detail.data?.current : undefined} />;
}

function ResizeForm(props: Props & { form?: Schemas["NodeForm"] }) {
  const { nodes, form } = props;
  const [base] = useState(() => draftOf(form ?? {}));
  const [draft, setDraft] = useState(base);
  const mistake = mistakeIn(draft);
  const change = mistake ? undefined : changeBetween(base, draft);
  const trial = useTrial(props, change && { kind: "resize", nodes, change });
  return (
    <FormDialog title={`Resize ${nodesInTitle(nodes)} in the scratch copy`} size={860} {...trial}>
      <NodeFields base={base} draft={draft} many={!form} onChange={setDraft} />
      {mistake && <Callout tone="bad">{mistake}</Callout>}
    </FormDialog>
  );
}

const newNodes = (name: string) => `node "${name}" {
  count  = 2
  cores  = 32
  memory = "256 GiB"

  device "nvidia/gpu/NVIDIA L4" {
    count  = 4
    memory = "24 GiB"
  }
}
`;
const NODE = ["node"];
const DEVICE = ["node", "device"];

export function AddDialog(props: Props) {
  const made = props.earlier.filter(({ kind }) => kind === "add").length;
  const [source, setSource] = useState(newNodes(made ? `new${made + 1}` : "new"));
  const context = useMemo(
    () => ({ root: outline(source), edit: (edit: Edit) => setSource(edit(source)) }),
    [source],
  );
  const { root } = context;
  const names = blocksOf(root, "node").map(({ label, attributes }) => {
    const count = attributes.find(({ name }) => name === "count")?.source;
    return count ? `${count} × ${label?.text}` : (label?.text ?? "");
  });
  const trial = useTrial(props, source.trim() ? { kind: "add", source, names } : undefined);
  return (
    <FormDialog title="Add nodes to the scratch copy" size={680} {...trial}>
      {root.sound && blockAt(root, NODE) && (
        <SourceContext value={context}>
          <Row>
            <LabelField label="Name" path={NODE} />
            <AttributeField label="Count" path={NODE} name="count" placeholder="1" />
            <AttributeField label="Cores" path={NODE} name="cores" />
            <AttributeField label="Memory" unit="MiB" path={NODE} name="memory" />
            <AttributeField label="Class" codec={TEXT} path={NODE} name="node_class" />
            <AttributeField
              label="Pool"
              codec={TEXT}
              path={NODE}
              name="node_pool"
              placeholder="default"
            />
          </Row>
          {blockAt(root, DEVICE) && (
            <Removable name="the cards" onRemove={() => context.edit(removeBlock(DEVICE))}>
              <Row>
                <div data-wide>
                  <LabelField label="Model" path={DEVICE} />
                </div>
                <AttributeField label="Cards" path={DEVICE} name="count" />
                <AttributeField label="Memory of each" unit="MiB" path={DEVICE} name="memory" />
              </Row>
            </Removable>
          )}
        </SourceContext>
      )}
      <Hint>The same as a cluster file. It can declare any resource, cluster-wide ones too.</Hint>
      <Paper withBorder h={250} style={{ overflow: "clip" }}>
        <HclEditor label="Cluster file" value={source} onChange={setSource} />
      </Paper>
    </FormDialog>
  );
}
