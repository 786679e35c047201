import type { Schemas } from "../api/client";
import { byName } from "../ui/format";
import { allocationsOf, nodesOf } from "./columns";
import { type Allocation, type ClusterNode, type NodeFacts, withAllocations } from "./model";
import type { Units } from "./resources";

/** The cluster at one revision. A node that a change leaves alone keeps its identity. */
export interface Cluster {
  revision: number;
  units: Units;
  /** In name order. */
  nodes: readonly ClusterNode[];
  byName: ReadonlyMap<string, ClusterNode>;
}

type Change = Pick<Schemas["DeltaFrame"], "changed" | "removed_nodes" | "removed_allocations">;

const NOTHING: Cluster = { revision: 0, units: {}, nodes: [], byName: new Map() };

export const clusterOf = (map: Schemas["ClusterMap"]) =>
  changed(NOTHING, { changed: map, removed_nodes: [], removed_allocations: [] });

export function changed(cluster: Cluster, change: Change): Cluster {
  const facts = new Map<string, NodeFacts>(
    nodesOf(change.changed).map((node) => [node.name, node]),
  );
  const arrivals = Map.groupBy(allocationsOf(change.changed), ({ node }) => node);
  const gone = new Set([...change.removed_allocations, ...change.changed.allocations.id]);
  const stays = ({ id }: Allocation) => !gone.has(id);

  const nodes = new Map(cluster.byName);
  for (const name of change.removed_nodes) nodes.delete(name);
  const joined = [...facts.keys()].filter((name) => !nodes.has(name));
  for (const name of [...nodes.keys(), ...joined]) {
    const held = nodes.get(name)?.allocations ?? [];
    if (!facts.has(name) && !arrivals.has(name) && held.every(stays)) continue;
    const allocations = [...held.filter(stays), ...(arrivals.get(name) ?? [])];
    const node = facts.get(name) ?? (nodes.get(name) as NodeFacts);
    nodes.set(name, withAllocations(node, allocations.sort(oldestFirst)));
  }

  const ordered = joined.length > 0 ? new Map([...nodes].sort(([a], [b]) => byName(a, b))) : nodes;
  return {
    revision: change.changed.revision,
    units: { ...cluster.units, ...change.changed.resources },
    nodes: [...ordered.values()],
    byName: ordered,
  };
}

const oldestFirst = (a: Allocation, b: Allocation) => a.id - b.id;
