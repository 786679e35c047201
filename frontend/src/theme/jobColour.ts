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
