import { Checkbox } from "@mantine/core";
import { NodeLink } from "../app/links";
import { useUsage } from "../live/live";
import {
  bookedFraction,
  type ClusterNode,
  CPU,
  GPU,
  MEMORY,
  type Usage,
  usedOf,
} from "../live/model";
import { labelOf } from "../live/resources";
import { hardwareOf } from "../map/grouping";
import { type Column, DataTable } from "../ui/DataTable";
import { number, some } from "../ui/format";
import { Meter } from "../ui/Meter";
import { NodeStatusTag } from "./NodeStatusTag";

export interface Selection {
  names: ReadonlySet<string>;
  set(names: ReadonlySet<string>): void;
}

interface Props {
  nodes: readonly ClusterNode[];
  selection?: Selection;
}

const text = (title: string, width: number | undefined, of: (node: ClusterNode) => string) => ({
  title,
  width,
  minor: true,
  sortBy: of,
  cell: (node: ClusterNode) => <span title={of(node)}>{of(node)}</span>,
});

function meter(resource: string, usage: Usage): Column<ClusterNode> {
  const label = labelOf(resource);
  return {
    title: label,
    width: 124,
    sortBy: (node) => bookedFraction(node, resource),
    cell: (node) => {
      const total = node.capacity[resource];
      const [booked, used] = [node.booked[resource] ?? 0, usedOf(node, resource, usage)];
      return total ? <Meter label={label} total={total} booked={booked} used={used} /> : null;
    },
  };
}

function checkboxes(nodes: readonly ClusterNode[], { names, set }: Selection): Column<ClusterNode> {
  const all = nodes.every(({ name }) => names.has(name));
  const toggled = (name: string) =>
    new Set(names.has(name) ? [...names].filter((other) => other !== name) : [...names, name]);
  return {
    title: "Select",
    width: 40,
    header: (
      <Checkbox
        aria-label="Select every node listed"
        checked={all}
        indeterminate={!all && names.size > 0}
        onChange={() => set(new Set(all ? [] : nodes.map(({ name }) => name)))}
      />
    ),
    cell: ({ name }) => (
      <Checkbox
        aria-label={`Select ${name}`}
        checked={names.has(name)}
        onChange={() => set(toggled(name))}
      />
    ),
  };
}

const jobs = (node: ClusterNode) =>
  some([...new Set(node.allocations.map(({ family }) => family))]);

export function NodeTable({ nodes, selection }: Props) {
  const usage = useUsage();
  const hasCards = nodes.some(({ cards }) => cards.length > 0);
  const columns: Column<ClusterNode>[] = [
    ...(selection ? [checkboxes(nodes, selection)] : []),
    { title: "Node", sortBy: ({ name }) => name, cell: ({ name }) => <NodeLink name={name} /> },
    {
      title: "Status",
      width: 112,
      sortBy: ({ status }) => status,
      cell: ({ status, flagged }) => <NodeStatusTag status={status} flagged={flagged} />,
    },
    text("Datacenter", 100, ({ datacenter }) => datacenter),
    text("Pool", 90, ({ pool }) => pool),
    text("Class", 100, ({ nodeClass }) => nodeClass),
    meter(CPU, usage),
    meter(MEMORY, usage),
    ...(hasCards ? [meter(GPU, usage), text("Devices", undefined, hardwareOf)] : []),
    {
      title: "Allocations",
      sortBy: ({ allocations }) => allocations.length,
      cell: (node) => (
        <span title={jobs(node)}>
          {number(node.allocations.length)}
          {node.allocations.length > 0 && ` · ${jobs(node)}`}
        </span>
      ),
    },
  ];
  return (
    <DataTable label="Nodes" rows={nodes} columns={columns} rowKey={({ name }) => name} fill />
  );
}
