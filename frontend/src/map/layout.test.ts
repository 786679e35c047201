import { expect, test } from "vitest";
import { nodesWith } from "../live/testing";
import { groupNodes } from "./grouping";
import { fittingLevel, layOut, type Tile, tileAt, tileBeyond } from "./layout";
import { LEVELS, type Level } from "./levels";

function fleet(size: number) {
  const nodes = Array.from({ length: size }, (_, index) => ({
    name: `n-${index}`,
    meta: { rack: `r${Math.floor(Math.sqrt(index))}` },
    gpus: index % 3 ? [] : ["a", "b"],
  }));
  return nodesWith(nodes);
}

const CASES = LEVELS.flatMap((level) => [320, 1400].map((width) => ({ level, width })));

test.each(CASES)(
  "tiles $level.width wide are all in reach in $width pixels",
  ({ level, width }) => {
    const layout = layOut(groupNodes(fleet(300), "meta.rack"), level, width);
    const isFoundAtItsCorners = (tile: Tile) =>
      tileAt(layout, tile.x, tile.y) === tile &&
      tileAt(layout, tile.x + tile.width - 1, tile.y + tile.height - 1) === tile;
    const isInside = (tile: Tile) =>
      tile.x + tile.width <= width && tile.y + tile.height <= layout.height;
    expect(layout.tiles.filter(isFoundAtItsCorners).filter(isInside)).toHaveLength(300);
  },
);

test("three nodes get the most detail, and 5,000 still fit the window", () => {
  const [few, many] = [groupNodes(fleet(3), "none"), groupNodes(fleet(5000), "none")];
  expect(fittingLevel(few, 1400, 580)).toBe(LEVELS.length - 1);
  const level = LEVELS[fittingLevel(many, 1400, 580)] as Level;
  expect(layOut(many, level, 1400).height).toBeLessThanOrEqual(580);
});

test("going down keeps the column, and stops at the last row", () => {
  const layout = layOut(groupNodes(fleet(8), "none"), LEVELS.at(-1) as Level, 1400);
  const [, second, , , fifth, , , eighth] = layout.tiles as [Tile, Tile, ...Tile[]];
  expect(tileBeyond(layout, second, 1)).toBe(fifth);
  expect(tileBeyond(layout, eighth as Tile, 1)).toBe(eighth);
});

test("nodes that lack the trait are grouped last", () => {
  const nodes = nodesWith([
    { name: "a" },
    { name: "b", meta: { rack: "r10" } },
    { name: "c", meta: { rack: "r9" } },
  ]);
  expect(groupNodes(nodes, "meta.rack").map(({ name }) => name)).toEqual(["r9", "r10", "No rack"]);
});
