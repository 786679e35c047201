import {
  type Allocation,
  type ClusterNode,
  CPU,
  fullest,
  GPU,
  MEMORY,
  type Usage,
  usedOf,
} from "../live/model";
import { labelOf, resourcesOf } from "../live/resources";

/** Without a resource, "booked" means whichever resource of each node is fullest. */
export interface Colouring {
  by: "job" | "booked" | "used";
  resource?: string;
}

/** Picks the allocations that keep their colour. The rest are drawn grey. */
export type Emphasis = (allocation: Allocation) => boolean;

/** Reads the form that the URL keeps: "job", "booked", "booked:memory" or "used:cpu". */
export function parseColouring(text: string): Colouring {
  const [by, ...name] = text.split(":");
  return by === "booked" || by === "used"
    ? { by, resource: name.join(":") || undefined }
    : { by: "job" };
}

export function colourings(nodes: readonly ClusterNode[]) {
  const offered = resourcesOf(nodes);
  const measured = offered.filter((name) => [CPU, MEMORY, GPU].includes(name));
  return [
    { value: "job", label: "Job" },
    { value: "booked", label: "Fullest resource" },
    ...offered.map((name) => ({ value: `booked:${name}`, label: `${labelOf(name)} booked` })),
    ...measured.map((name) => ({ value: `used:${name}`, label: `${labelOf(name)} in use` })),
  ];
}

/** How full a node is drawn, from 0 to 1. Undefined where it lacks the resource or a reading. */
export function levelOf(node: ClusterNode, colouring: Colouring, usage: Usage): number | undefined {
  const resource = colouring.resource ?? fullest(node);
  const total = node.capacity[resource];
  const part =
    colouring.by === "used" ? usedOf(node, resource, usage) : (node.booked[resource] ?? 0);
  return total && part !== undefined ? part / total : undefined;
}
