// biome-ignore-all lint/suspicious/noArrayIndexKey: the same change can be made twice
import { Button, Group, Text } from "@mantine/core";
import { useMemo, useState } from "react";
import type { Cluster } from "../live/cluster";
import { NO_USAGE } from "../live/model";
import { NodeMeters } from "../live/NodeMeters";
import { NodeSearch } from "../map/NodeSearch";
import { searchNodes } from "../map/search";
import bench from "../plan/workbench.module.css";
import { AddButton, Removable, Section } from "../planner/form/fields";
import { count, some } from "../ui/format";
import { Hint } from "../ui/Page";
import { AddDialog, CopyDialog, ResizeDialog } from "./dialogs";
import { type Change, describe } from "./scenario";

const DIALOGS = { add: AddDialog, copy: CopyDialog, resize: ResizeDialog };

interface Props {
  cluster: Cluster;
  changes: Change[];
  /** The node that is selected on the map. It goes before the search. */
  selected: string;
  onSelect(name: string): void;
  onChange(changes: Change[]): void;
}

export function ScenarioPane({ cluster, changes, selected, onSelect, onChange }: Props) {
  const [query, setQuery] = useState("");
  const [open, setOpen] = useState<keyof typeof DIALOGS>();
  const node = cluster.byName.get(selected);
  const nodes = useMemo(() => {
    const found = query.trim() ? searchNodes(cluster.nodes, query) : [];
    return (node ? [node] : found).map(({ name }) => name);
  }, [cluster.nodes, query, node]);

  function search(text: string) {
    setQuery(text);
    onSelect("");
  }
  function add(change: Change) {
    onChange([...changes, change]);
    setOpen(undefined);
    search("");
  }
  const action = (label: string, onClick: () => void) => (
    <Button variant="default" disabled={nodes.length === 0} onClick={onClick}>
      {label}
    </Button>
  );
  const Dialog = open && DIALOGS[open];
  const unpicked = query.trim()
    ? "No node matches."
    : "Select a node on the map, or search for many: rack:r4";
  return (
    <div className={bench.scroll}>
      <Section title="Nodes that you have">
        <Group gap={4} wrap="nowrap">
          <NodeSearch value={query} onChange={search} />
        </Group>
        <Hint>
          {nodes.length > 0 ? `${count(nodes.length, "node")}: ${some(nodes, 4)}` : unpicked}
        </Hint>
        {node && <NodeMeters node={node} units={cluster.units} usage={NO_USAGE} />}
        <Group gap={6}>
          {action("Add copies", () => setOpen("copy"))}
          {action("Resize", () => setOpen("resize"))}
          {action("Remove", () => add({ kind: "remove", nodes }))}
        </Group>
      </Section>
      <Section
        title="Nodes of a new kind"
        action={<AddButton noun="nodes" onClick={() => setOpen("add")} />}
      />
      <Section
        title="In this scratch copy"
        action={
          changes.length > 0 && (
            <Button variant="default" size="compact-xs" onClick={() => onChange([])}>
              Start over
            </Button>
          )
        }
      >
        {changes.length === 0 && <Hint>No changes yet.</Hint>}
        {changes.map((change, position) => (
          <Removable
            key={position}
            name={`change ${position + 1}`}
            onRemove={() => onChange(changes.toSpliced(position, 1))}
          >
            <Text size="sm" py={5} style={{ overflowWrap: "anywhere" }}>
              {describe(change)} <Hint>{detailsOf(change)}</Hint>
            </Text>
          </Removable>
        ))}
      </Section>
      {Dialog && (
        <Dialog nodes={nodes} earlier={changes} onAdd={add} onClose={() => setOpen(undefined)} />
      )}
    </div>
  );
}

function detailsOf(change: Change): string {
  if (change.kind !== "resize") return "";
  const amounts = Object.entries(change.change.resources ?? {});
  return amounts
    .map(([name, declared]) => `${name} ${declared ? (declared.amount ?? "") : "removed"}`)
    .join(", ");
}
