/** Lays plans over the cluster, so that the map can show it before and after them. */

import type { Schemas } from "../api/client";
import { type Allocation, type ClusterNode, withAllocations } from "../live/model";

type Plan = Schemas["Plan"];

/** Pass it to the map as `emphasis`, to grey what the plans leave alone. */
export const isChanged = (allocation: Allocation) => allocation.change !== undefined;

/** "before" marks what would stop; "after" leaves that out and adds what would be placed. */
export function withPlans(
  nodes: readonly ClusterNode[],
  plans: readonly Plan[],
  side: "before" | "after",
): ClusterNode[] {
  const arrivals = Map.groupBy(plans.flatMap(placedBy), ({ node }) => node);
  const stops = plans.flatMap((plan) => [...plan.stopped, ...plan.preempted]);
  const stopsOn = Map.groupBy(stops, ({ node }) => node);
  const stopped = new Set(stops.map(({ id }) => id));
  return nodes.map((node) => {
    const added = arrivals.get(node.name) ?? [];
    const removed = stopsOn.get(node.name)?.length ?? 0;
    if (added.length + removed === 0) return node;
    const kept = node.allocations.filter(({ id }) => !stopped.has(id));
    const leaving = node.allocations
      .filter(({ id }) => stopped.has(id))
      .map((allocation): Allocation => ({ ...allocation, change: "removed" }));
    const allocations = [...kept, ...(side === "before" ? leaving : added)];
    return { ...withAllocations(node, allocations), change: { added: added.length, removed } };
  });
}

function placedBy({ job, namespace, placed }: Plan): Allocation[] {
  return placed.map(({ group, index, node, booking }, position) => ({
    id: -1 - position,
    node,
    namespace,
    job,
    family: job,
    group,
    index,
    state: "pending",
    foreign: false,
    amounts: amountsOf(booking),
    cards: (booking.cards ?? []).map(({ id, whole, memory_mib, thousandths }) => ({
      card: id,
      whole,
      memoryMib: memory_mib,
      thousandths,
    })),
    change: "added",
  }));
}

function amountsOf(booking: Schemas["Booking"]): Record<string, number> {
  const amounts = { ...booking.amounts };
  for (const { resource, items } of booking.items ?? []) {
    // An IPv6 address loses digits as a number, but each span still counts for at least one.
    const held = items.spans.reduce((sum, [low = 0, high = 0]) => sum + (high - low) + 1, 0);
    amounts[resource] = (amounts[resource] ?? 0) + held;
  }
  return amounts;
}
