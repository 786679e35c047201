import { Group } from "@mantine/core";
import type { Schemas } from "../api/client";
import { AllocationLink, LogsLink } from "../app/links";
import { nameOf } from "../live/model";
import { type Column, DataTable } from "../ui/DataTable";
import { briefIds, count, mib, words } from "../ui/format";
import { Tag } from "../ui/Tag";
import { NodeName, type SelectsNode } from "./NodeName";
import { termsOf } from "./score";

type Placement = Schemas["Placement"];
type Stop = Schemas["Stop"];

const HEIGHT = 290;
const GRANT = /^NOMAD_(?:RESOURCE|HOST_PORT)_(.+)/;

/** The cards, ports and custom resources that an instance is given. */
function grantsOf({ booking, tasks }: Placement): string {
  const cards = (booking.cards ?? []).map(({ id, whole, memory_mib }) => {
    const brief = briefIds(id);
    return whole ? brief : `${mib(memory_mib)} of ${brief}`;
  });
  const named = Object.values(tasks)
    .flatMap(({ env }) => Object.entries(env))
    .flatMap(([name, value]) => (GRANT.test(name) ? `${name.replace(GRANT, "$1")}=${value}` : []));
  return [...new Set([...cards, ...named])].join(" · ");
}

const cutShort = (text: string) => <span title={text}>{text}</span>;

function Notes({ placement: { canary, fallback, after, replaces } }: { placement: Placement }) {
  const waits = after.length > 0 ? `Starts after ${count(after.length, "allocation")} ends` : "";
  return (
    <Group gap={4} wrap="nowrap">
      {canary && <Tag tone="accent">canary</Tag>}
      {fallback !== null && <Tag tone="warn">fallback {fallback}</Tag>}
      {replaces !== null && <Tag title={waits}>replaces</Tag>}
      {replaces === null && waits && <Tag title={waits}>after a stop</Tag>}
    </Group>
  );
}

/** A row has room for the heaviest term. Its title has them all. */
function Score({ placement: { algorithm, score } }: { placement: Placement }) {
  const terms = termsOf(score).map((term) => term.join(": "));
  return <span title={[words(algorithm), ...terms].join("\n")}>{terms[0] ?? "0"}</span>;
}

export function Placements({
  placed,
  onSelectNode,
}: SelectsNode & { placed: readonly Placement[] }) {
  const noted = placed.some(
    ({ canary, fallback, after, replaces }) => canary || fallback || after.length || replaces,
  );
  const notesWidth = placed.some(({ canary, fallback }) => canary || fallback) ? 150 : 110;
  const columns: (Column<Placement> | false)[] = [
    { title: "Instance", width: 105, cell: ({ group, index }) => cutShort(`${group}[${index}]`) },
    {
      title: "Node",
      width: 125,
      sortBy: ({ node }) => node,
      cell: ({ node }) => <NodeName name={node} onSelectNode={onSelectNode} />,
    },
    noted && {
      title: "Notes",
      width: notesWidth,
      cell: (placement) => <Notes placement={placement} />,
    },
    placed.some(grantsOf) && { title: "Given", cell: (placement) => cutShort(grantsOf(placement)) },
    { title: "Weighs most", width: 205, cell: (placement) => <Score placement={placement} /> },
  ];
  return (
    <DataTable
      label="Placements"
      rows={placed}
      columns={columns.filter((column) => column !== false)}
      rowKey={({ group, index, node }) => `${group} ${index} ${node}`}
      maxHeight={HEIGHT}
    />
  );
}

export function Stops(props: SelectsNode & { label: string; stops: readonly Stop[] }) {
  const columns: Column<Stop>[] = [
    {
      title: "Allocation",
      cell: (stop) => (
        <>
          <LogsLink id={stop.id} name={nameOf(stop)} />{" "}
          <AllocationLink id={stop.id}>{nameOf(stop)}</AllocationLink>
        </>
      ),
    },
    {
      title: "Node",
      width: 140,
      sortBy: ({ node }) => node,
      cell: ({ node }) => <NodeName name={node} onSelectNode={props.onSelectNode} />,
    },
    { title: "Why", width: 110, cell: ({ cause }) => words(cause) },
  ];
  return (
    <DataTable
      label={props.label}
      rows={props.stops}
      columns={columns}
      rowKey={({ id }) => id}
      maxHeight={HEIGHT}
    />
  );
}
