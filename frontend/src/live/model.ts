/** The cluster as the browser keeps it: the server's columns, turned into one object a node. */

import type { Schemas } from "../api/client";

export const CPU = "cpu";
export const MEMORY = "memory";
export const DISK = "disk";
/** GPU cards, counted as a resource so that shares add up. No declared name has a "#". */
export const GPU = "#gpu";

export type Amounts = Readonly<Record<string, number>>;

export interface Card {
  id: string;
  type: string;
  model: string;
  memoryMib: number;
  healthy: boolean;
}

export interface Share {
  card: string;
  whole: boolean;
  memoryMib: number;
  thousandths: number;
}

export interface Allocation {
  id: number;
  node: string;
  namespace: string;
  job: string;
  /** The parent of a dispatched or periodic job; otherwise the job. */
  family: string;
  group: string;
  index: number;
  state: Schemas["MapAllocations"]["state"][number];
  foreign: boolean;
  amounts: Amounts;
  cards: readonly Share[];
  /** Set only where a plan is laid over the cluster. */
  change?: "added" | "removed";
}

export interface NodeFacts {
  name: string;
  status: Schemas["NodeStatus"];
  datacenter: string;
  pool: string;
  nodeClass: string;
  meta: Readonly<Record<string, string>>;
  capacity: Amounts;
  cards: readonly Card[];
  /** It reports less than is held. */
  flagged: boolean;
}

export interface ClusterNode extends NodeFacts {
  allocations: readonly Allocation[];
  booked: Amounts;
  /** Set only where a plan is laid over the cluster. */
  change?: { added: number; removed: number };
}

export interface Usage {
  synthetic: boolean;
  /** Measured amounts by node. GPU load is the mean over its cards, from 0 to 1. */
  nodes: ReadonlyMap<string, { cpu: number; memory: number; gpuLoad?: number }>;
}

export const NO_USAGE: Usage = { synthetic: false, nodes: new Map() };

export const nameOf = ({ job, group, index }: Pick<Allocation, "job" | "group" | "index">) =>
  `${job}/${group}[${index}]`;

/** A share takes as much of a card as the larger of its compute and its memory. */
export function fractionOfCard(share: Share, card: Card): number {
  if (share.whole) return 1;
  return Math.max(share.thousandths / 1000, card.memoryMib && share.memoryMib / card.memoryMib);
}

export const isGpu = (card: Card) => card.type === "gpu";

export function withAllocations(node: NodeFacts, held: readonly Allocation[]): ClusterNode {
  const allocations = held.map((each) => (each.cards.length > 0 ? countingGpus(each, node) : each));
  const booked: Record<string, number> = {};
  for (const { amounts } of allocations) {
    for (const name in amounts) booked[name] = (booked[name] ?? 0) + (amounts[name] ?? 0);
  }
  // A successor reserves what a stopping allocation still holds, so the sum can count it twice.
  if (!node.flagged) {
    for (const name in booked) {
      booked[name] = Math.min(booked[name] ?? 0, node.capacity[name] ?? Infinity);
    }
  }
  return { ...node, allocations, booked };
}

function countingGpus(allocation: Allocation, { cards }: NodeFacts): Allocation {
  let total = 0;
  for (const share of allocation.cards) {
    const card = cards.find(({ id }) => id === share.card);
    if (card && isGpu(card)) total += fractionOfCard(share, card);
  }
  return total ? { ...allocation, amounts: { ...allocation.amounts, [GPU]: total } } : allocation;
}

/** The healthy GPUs that nothing holds any part of. */
export function freeCards(node: ClusterNode): number {
  if (!node.capacity[GPU]) return 0;
  const held = new Set(node.allocations.flatMap(({ cards }) => cards.map(({ card }) => card)));
  return node.cards.filter((card) => isGpu(card) && card.healthy && !held.has(card.id)).length;
}

export const bookedFraction = (node: ClusterNode, resource: string) =>
  (node.booked[resource] ?? 0) / (node.capacity[resource] || Infinity);

/** The resource that the node will run out of first. */
export function fullest(node: ClusterNode): string {
  let found = CPU;
  for (const name in node.booked) {
    if (bookedFraction(node, name) > bookedFraction(node, found)) found = name;
  }
  return found;
}

export function usedOf(node: ClusterNode, resource: string, usage: Usage): number | undefined {
  const used = usage.nodes.get(node.name);
  if (resource === CPU || resource === MEMORY) return used?.[resource];
  if (resource !== GPU || used?.gpuLoad === undefined) return undefined;
  return used.gpuLoad * (node.capacity[GPU] ?? 0);
}
