/** Where each node's tile goes. Tiles flow into the width given, so the map pans only up and down. */

import type { ClusterNode } from "../live/model";
import type { NodeGroup } from "./grouping";
import { LEVELS, type Level } from "./levels";

const MARGIN = 12;
export const HEADING_HEIGHT = 28;
const HEADING_WIDTH = 140; // The least that a heading needs.
const GROUP_GAP = 12;
const MOST_BLOCK_ROWS = 6;
/** The map is painted in bands of this height, and only near the window. */
export const BAND_HEIGHT = 384;

export interface Box {
  x: number;
  y: number;
  width: number;
  height: number;
}

export interface Tile extends Box {
  node: ClusterNode;
}

export interface Heading extends Box {
  group: NodeGroup;
}

export interface Layout {
  level: Level;
  width: number;
  height: number;
  /** In reading order, group by group. */
  tiles: Tile[];
  /** What reaches into each band. */
  bands: { tiles: Tile[]; headings: Heading[] }[];
}

/** Small groups stand side by side; one that needs more than a row takes the whole width. */
export function layOut(groups: readonly NodeGroup[], level: Level, width: number): Layout {
  const { gap } = level;
  const room = width - 2 * MARGIN + gap;
  const columns = Math.max(1, Math.floor(room / (level.width + gap)));
  const step = level.stretches ? Math.floor(room / columns) : level.width + gap;
  const leastColumns = Math.ceil(HEADING_WIDTH / step);
  const columnsBetween = gap < GROUP_GAP ? Math.ceil(GROUP_GAP / step) : 0;
  const layout: Layout = { level, width, height: 0, tiles: [], bands: [] };
  const bandAt = (index: number) => {
    while (layout.bands.length <= index) layout.bands.push({ tiles: [], headings: [] });
    return layout.bands[index];
  };

  let shelfTop = MARGIN / 2;
  let column = 0;
  for (const group of groups) {
    // Dots of a small group form a block, which wastes less room than a line under a heading.
    const isBlock = !level.stretches && group.nodes.length <= MOST_BLOCK_ROWS * leastColumns;
    const span = Math.min(columns, Math.max(leastColumns, isBlock ? 0 : group.nodes.length));
    if (column + span > columns) [column, shelfTop] = [0, layout.height + GROUP_GAP - gap / 2];
    const x = MARGIN + column * step;
    const heading = { group, x, y: shelfTop, width: span * step - gap, height: HEADING_HEIGHT };
    bandAt(bandOf(shelfTop))?.headings.push(heading);

    let y = shelfTop + HEADING_HEIGHT;
    for (let first = 0; first < group.nodes.length; first += span) {
      const row = group.nodes.slice(first, first + span);
      const height = Math.max(...row.map(level.height));
      for (const [place, node] of row.entries()) {
        const tile = { node, x: x + place * step, y, width: step - gap, height };
        layout.tiles.push(tile);
        for (let band = bandOf(y - gap); band <= bandOf(y + height + gap); band++) {
          bandAt(band)?.tiles.push(tile);
        }
      }
      y += height + gap;
    }
    layout.height = Math.max(layout.height, y);
    column += span + columnsBetween;
  }
  layout.height += MARGIN;
  return layout;
}

export const bandOf = (y: number) => Math.floor(y / BAND_HEIGHT);

/** The index of the most detailed level at which the nodes need little or no panning. */
export function fittingLevel(groups: readonly NodeGroup[], width: number, height: number): number {
  const nodes = groups.reduce((sum, group) => sum + group.nodes.length, 0);
  // When not even the smallest dots fit, there is no point in making them that small.
  const least = layOut(groups, LEVELS[0] as Level, width).height;
  const limit = (level: Level) => (least > height ? 1.5 * least : height * level.screens);
  const fits = (level: Level) =>
    nodes * level.width ** 2 * 0.3 < width * limit(level) && // Spares a hopeless layout.
    layOut(groups, level, width).height <= limit(level);
  return Math.max(0, LEVELS.findLastIndex(fits));
}

export function tileAt(layout: Layout, x: number, y: number): Tile | undefined {
  const slack = layout.level.gap / 2;
  return layout.bands[bandOf(y)]?.tiles.find(
    (tile) =>
      x >= tile.x - slack &&
      x < tile.x + tile.width + slack &&
      y >= tile.y - slack &&
      y < tile.y + tile.height + slack,
  );
}

/** The nearest tile in the next row down (1) or up (-1). */
export function tileBeyond(layout: Layout, from: Tile, direction: 1 | -1): Tile {
  const distance = (tile: Tile) =>
    (tile.y - from.y) * direction * layout.width + Math.abs(tile.x - from.x);
  const beyond = layout.tiles.filter((tile) => (tile.y - from.y) * direction > 0);
  return beyond.reduce((a, b) => (distance(b) < distance(a) ? b : a), beyond[0] ?? from);
}
