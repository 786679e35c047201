/** The changes that a person has made to a scratch copy of the cluster, and how it then looks. */

import type { Schemas } from "../api/client";
import { nodesOf } from "../live/columns";
import { type Allocation, type ClusterNode, withAllocations } from "../live/model";
import { withPlans } from "../map/overlay";
import { count, some } from "../ui/format";

export type Change =
  | { kind: "add"; source: string; names: string[] }
  | { kind: "copy"; nodes: string[]; count: number }
  | { kind: "resize"; nodes: string[]; change: Schemas["NodeChange"] }
  | { kind: "remove"; nodes: string[] };

export function describe(change: Change): string {
  switch (change.kind) {
    case "add":
      return `Add ${some(change.names) || "a cluster file"}`;
    case "copy":
      return `Add ${count(change.count, "copy", "copies")} of ${some(change.nodes)}`;
    case "resize":
      return `Change ${some(change.nodes)}`;
    case "remove":
      return `Remove ${some(change.nodes)}`;
  }
}

export function requestOf(changes: readonly Change[]): Schemas["WhatIfRequest"] {
  const added: string[] = [];
  const copies = new Map<string, number>();
  const resize = new Map<string, Schemas["NodeChange"]>();
  const remove = new Set<string>();
  for (const each of changes) {
    if (each.kind === "add") added.push(each.source);
    for (const node of each.kind === "add" ? [] : each.nodes) {
      if (each.kind === "copy") copies.set(node, (copies.get(node) ?? 0) + each.count);
      if (each.kind === "resize") resize.set(node, over(resize.get(node) ?? {}, each.change));
      if (each.kind === "remove") remove.add(node);
    }
  }
  return {
    add: added.join("\n"),
    copies: Object.fromEntries(copies),
    resize: Object.fromEntries(resize),
    remove: [...remove],
  };
}

/** A later change wins, field by field. */
function over(earlier: Schemas["NodeChange"], later: Schemas["NodeChange"]): Schemas["NodeChange"] {
  const given = Object.entries(later.form ?? {}).filter(([name, value]) =>
    name.startsWith("mesos") ? value : value !== undefined,
  );
  return {
    form: { ...earlier.form, ...Object.fromEntries(given) },
    resources: { ...earlier.resources, ...later.resources },
    meta: { ...earlier.meta, ...later.meta },
    attributes: { ...earlier.attributes, ...later.attributes },
  };
}

export type Outcome = Schemas["WhatIfReply"] & { removed: readonly string[] };

const marked = (node: ClusterNode, removed = 0): ClusterNode => ({
  ...node,
  change: { added: node.change?.added ?? 0, removed: (node.change?.removed ?? 0) + removed },
});

/** The real nodes, with the work that would lose its place marked. */
export function before(nodes: readonly ClusterNode[], outcome: Outcome): ClusterNode[] {
  const displaced = new Set(outcome.displaced);
  const touched = new Set([...outcome.removed, ...outcome.nodes.name]);
  return withPlans(nodes, outcome.plans, "before").map((node) => {
    if (!touched.has(node.name)) return node;
    const allocations = node.allocations.map(
      (each): Allocation => (displaced.has(each.id) ? { ...each, change: "removed" } : each),
    );
    return marked(
      { ...node, allocations },
      allocations.filter(({ id }) => displaced.has(id)).length,
    );
  });
}

export function after(nodes: readonly ClusterNode[], outcome: Outcome): ClusterNode[] {
  const displaced = new Set(outcome.displaced);
  const scratch = new Map(nodes.map((node) => [node.name, node]));
  for (const name of outcome.removed) scratch.delete(name);
  for (const facts of nodesOf(outcome)) {
    const kept = scratch.get(facts.name)?.allocations.filter(({ id }) => !displaced.has(id));
    scratch.set(facts.name, marked(withAllocations(facts, kept ?? [])));
  }
  return withPlans([...scratch.values()], outcome.plans, "after");
}
