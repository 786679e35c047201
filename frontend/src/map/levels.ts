/** The levels of detail, from a dot for each node to a card that lists its allocations. */

import type { ClusterNode } from "../live/model";
import type { Tile } from "./layout";
import type { Brush } from "./paint/brush";
import { cardHeight, paintCard } from "./paint/card";
import { paintDot, paintTile } from "./paint/tile";

export interface Level {
  width: number;
  gap: number;
  /** Whether tiles widen to fill their row. */
  stretches: boolean;
  /** How many windows tall the map may be when this level is chosen automatically. */
  screens: number;
  height(node: ClusterNode): number;
  paint(brush: Brush, tile: Tile): void;
}

function dots(size: number): Level {
  const gap = size > 12 ? 3 : 2;
  return { width: size, gap, stretches: false, screens: 1, height: () => size, paint: paintDot };
}

function tiles(width: number, height: number, gap: number, screens: number): Level {
  return { width, gap, stretches: true, screens, height: () => height, paint: paintTile };
}

function cards(width: number, listed: number, screens: number): Level {
  return {
    width,
    gap: 12,
    stretches: true,
    screens,
    height: (node) => cardHeight(node, listed),
    paint: (brush, tile) => paintCard(brush, tile, listed),
  };
}

export const LEVELS: readonly Level[] = [
  dots(5),
  dots(7),
  dots(9),
  dots(12),
  dots(16),
  dots(22),
  tiles(48, 34, 4, 1.2),
  tiles(88, 54, 5, 1.8),
  tiles(136, 66, 6, 1.5),
  cards(216, 0, 2.2),
  cards(320, 6, 1.3),
  cards(420, 16, 1),
];
