import type { ClusterNode } from "../live/model";
import { byName } from "../ui/format";

export interface NodeGroup {
  name: string;
  nodes: ClusterNode[];
}

const META = "meta.";

/** What nodes can be grouped and searched by, besides their meta keys. */
const TRAITS = new Map<string, { label: string; of(node: ClusterNode): string | undefined }>([
  ["datacenter", { label: "Datacenter", of: (node) => node.datacenter }],
  ["pool", { label: "Pool", of: (node) => node.pool }],
  ["class", { label: "Class", of: (node) => node.nodeClass }],
  ["gpu", { label: "GPU model", of: (node) => modelsOf(node).join(" + ") }],
  ["status", { label: "Status", of: (node) => node.status }],
]);

export const modelsOf = (node: ClusterNode) => [...new Set(node.cards.map((card) => card.model))];

/** "8 × H100" */
export function hardwareOf(node: ClusterNode): string {
  const models = modelsOf(node).map((model) => model.replace(/^NVIDIA /, ""));
  return models.length > 0 ? `${node.cards.length} × ${models.join(", ")}` : "";
}

/** A trait such as "pool", or a meta value, whose key may be written "rack" or "meta.rack". */
export function traitOf(node: ClusterNode, key: string): string {
  const trait = TRAITS.get(key);
  if (trait) return trait.of(node) ?? "";
  const name = key.startsWith(META) ? key.slice(META.length) : key;
  return Object.hasOwn(node.meta, name) ? (node.meta[name] ?? "") : "";
}

export function groupings(nodes: readonly ClusterNode[]): { value: string; label: string }[] {
  const keys = new Set(nodes.flatMap((node) => Object.keys(node.meta)));
  return [
    ...[...TRAITS].map(([value, { label }]) => ({ value, label })),
    ...[...keys].sort(byName).map((key) => ({ value: META + key, label: META + key })),
    { value: "none", label: "Nothing" },
  ];
}

/**
 * Groups come in name order, and the nodes that lack the trait come last.
 * Within a group the nodes with the most cards come first, so that like stands beside like.
 */
export function groupNodes(nodes: readonly ClusterNode[], key: string): NodeGroup[] {
  const ordered = nodes.toSorted((a, b) => b.cards.length - a.cards.length);
  if (key === "none") return [{ name: "All nodes", nodes: ordered }];
  const lacking = `No ${key === "gpu" ? "GPU" : key.replace(META, "")}`;
  return [...Map.groupBy(ordered, (node) => traitOf(node, key))]
    .sort(([a], [b]) => Number(!a) - Number(!b) || byName(a, b))
    .map(([name, members]) => ({ name: name || lacking, nodes: members }));
}
