/** The figures above the map. */

import { type ClusterNode, CPU, freeCards, GPU, MEMORY, type Usage, usedOf } from "../live/model";

export interface Totals {
  total: number;
  booked: number;
  /** Not booked, on nodes that take work. */
  free: number;
  /** Undefined until some node has been measured. */
  used?: number;
  /** Booked and not used, on the nodes that have been measured. */
  idle?: number;
}

/** What one more instance could be given on a node. */
export interface Room {
  node: string;
  amounts: Record<string, number>;
}

const takesWork = (node: ClusterNode) => node.status === "ready";

function spare(node: ClusterNode, resource: string): number {
  const failed = resource === GPU ? node.cards.filter((card) => !card.healthy).length : 0;
  return Math.max(0, (node.capacity[resource] ?? 0) - failed - (node.booked[resource] ?? 0));
}

export function totalsOf(nodes: readonly ClusterNode[], resource: string, usage: Usage): Totals {
  const totals: Totals = { total: 0, booked: 0, free: 0 };
  for (const node of nodes) {
    const booked = node.booked[resource] ?? 0;
    totals.total += node.capacity[resource] ?? 0;
    totals.booked += booked;
    if (takesWork(node)) totals.free += spare(node, resource);
    const used = usedOf(node, resource, usage);
    if (used === undefined) continue;
    totals.used = (totals.used ?? 0) + used;
    totals.idle = (totals.idle ?? 0) + Math.max(0, booked - used);
  }
  return totals;
}

/** The largest single instance that fits, by each of whole GPUs, memory and CPU that differs. */
export function largestRooms(nodes: readonly ClusterNode[]): Map<string, Room> {
  const rooms = nodes
    .filter((node) => takesWork(node) && spare(node, CPU) > 0 && spare(node, MEMORY) > 0)
    .map((node): Room => {
      const cards = freeCards(node);
      const amounts = { [CPU]: spare(node, CPU), [MEMORY]: spare(node, MEMORY) };
      return { node: node.name, amounts: cards ? { ...amounts, [GPU]: cards } : amounts };
    });
  const largest = new Map<string, Room>();
  for (const resource of [GPU, MEMORY, CPU]) {
    const lead = (a: Room, b: Room, name: string) =>
      (a.amounts[name] ?? 0) - (b.amounts[name] ?? 0);
    for (const room of rooms) {
      const best = largest.get(resource);
      const wins = !best || (lead(room, best, resource) || lead(room, best, MEMORY)) > 0;
      if (room.amounts[resource] && wins) largest.set(resource, room);
    }
    const winners = [...largest.values()];
    if (new Set(winners).size < winners.length) largest.delete(resource);
  }
  return largest;
}
