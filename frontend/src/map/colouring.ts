import { type ClusterNode, CPU, fullest, GPU, MEMORY, type Usage, usedOf } from "../live/model";
import { labelOf, resourcesOf } from "../live/resources";

/** Without a resource, "booked" means whichever resource of each node is fullest. */
export interface Colouring {
  by: "job" | "booked" | "used";
  resource?: string;
}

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

// Neighbours differ in hue and lightness, and dark text reads well on each.
// biome-ignore format: a palette reads best in rows
const JOB_COLOURS = [
  "#6aa5f4", "#f0a35e", "#55c2ab", "#c596ee", "#e3c75a", "#ee8fb4", "#63c3e3", "#a3c76a",
  "#9a9ef5", "#e8917c", "#8fd6bf", "#d9a6d4", "#c4a982", "#a5c4ec", "#7fb592", "#a3aebf",
];
const assigned = new Map<string, string>();

/** Colours are dealt in turn, so a few jobs never share one, and a job keeps its own. */
export function jobColour(family: string): string {
  let colour = assigned.get(family);
  if (!colour) {
    colour = JOB_COLOURS[assigned.size % JOB_COLOURS.length] as string;
    assigned.set(family, colour);
  }
  return colour;
}
