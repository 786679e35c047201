/** The small levels: a dot filled to the node's level, and a tile with bars and cards. */

import { type ClusterNode, CPU, fullest, MEMORY } from "../../live/model";
import { percent } from "../../ui/format";
import { levelOf } from "../colouring";
import type { Box, Tile } from "../layout";
import { type Brush, cells } from "./brush";
import { planMark, statusMark } from "./marks";
import { heatOf } from "./palette";

export function paintDot(brush: Brush, tile: Tile): void {
  const { palette, colouring, usage } = brush.scene;
  const { node, x, y, width } = tile;
  const strip = width >= 22 && node.cards.length > 0 ? 6 : 0;
  const height = tile.height - strip;
  const level = levelOf(node, colouring, usage);
  brush.fill(level === undefined ? palette.plate : palette.track, x, y, width, height);
  if (colouring.by === "job") stackJobs(brush, node, { x, y, width, height });
  else if (level) {
    const filled = Math.max(1, Math.round(Math.min(1, level) * height));
    brush.fill(heatOf(palette, level), x, y + height - filled, width, filled);
  }
  if (strip) paintCards(brush, node, { x, y: y + height + 1, width, height: strip - 1 }, 1);

  const status = statusMark(node, palette);
  if (status) {
    brush.fill(palette.surface, x, y, width, tile.height);
    brush.strike(tile, status.colour, node.status === "lost");
  }
  const planned = planMark(node, palette);
  if (planned) brush.outline(tile, planned.colour, 1);
}

/** The allocations' parts of the node's fullest resource, from the bottom up. */
function stackJobs(brush: Brush, node: ClusterNode, { x, y, width, height }: Box): void {
  const resource = fullest(node);
  const scale = height / Math.max(node.capacity[resource] ?? 0, node.booked[resource] ?? 0);
  let booked = 0;
  let filled = 0;
  for (const allocation of node.allocations) {
    booked += allocation.amounts[resource] ?? 0;
    const top = Math.ceil(booked * scale - 1e-6);
    if (top > filled)
      brush.fill(brush.colourOf(allocation), x, y + height - top, width, top - filled);
    filled = top;
  }
}

export function paintTile(brush: Brush, tile: Tile): void {
  const { palette, colouring, usage } = brush.scene;
  const { node } = tile;
  const status = statusMark(node, palette);
  const planned = planMark(node, palette);
  const named = tile.height > 40;
  const roomy = tile.height > 60;
  const pad = named ? 6 : 4;
  const x = tile.x + pad;
  const width = tile.width - 2 * pad;
  const level = colouring.by === "job" ? undefined : levelOf(node, colouring, usage);
  brush.plate(tile, palette.plate, status?.colour ?? palette.line, named ? 5 : 3);

  let y = tile.y + pad;
  if (named) {
    const figure = level === undefined || !roomy ? undefined : percent(level);
    const { text = figure, colour = palette.muted } = planned ?? (roomy ? status : undefined) ?? {};
    const size = roomy ? 11 : 10;
    const taken = text ? brush.text(text, x + width, y + 6, { colour, size, align: "right" }) : -4;
    brush.text(node.name, x, y + 6, {
      size,
      weight: 550,
      keepEnd: true,
      maxWidth: width - taken - 4,
    });
    y += roomy ? 17 : 15;
  }

  const bottom = tile.y + tile.height - pad;
  const cardsHeight = node.cards.length > 0 ? Math.round((bottom - y) * 0.42) : 0;
  const bars = { x, y, width, height: bottom - y - (cardsHeight && cardsHeight + 4) };
  if (colouring.by === "job") {
    const [cpu, memory] = cells(bars, 2, 1, named ? 3 : 2) as [Box, Box];
    brush.bar(node, CPU, cpu, named ? 1 : 0);
    brush.bar(node, MEMORY, memory, named ? 1 : 0);
  } else if (level !== undefined) {
    brush.fill(palette.track, x, y, width, bars.height);
    brush.fill(heatOf(palette, level), x, y, Math.ceil(Math.min(1, level) * width), bars.height);
  } else if (named) {
    const lack = node.capacity[colouring.resource ?? CPU] ? "no reading" : "has none";
    brush.text(lack, x, y + bars.height / 2, { colour: palette.muted, size: 10 });
  }
  paintCards(
    brush,
    node,
    { x, y: bottom - cardsHeight, width, height: cardsHeight },
    named ? 2 : 1,
  );

  if (status && !roomy) brush.strike(tile, status.colour, node.status === "lost");
  if (planned) brush.outline(tile, planned.colour, named ? 5 : 3);
}

/** A row has room for eight cards, so that a card is the same size on every node. */
function paintCards(brush: Brush, node: ClusterNode, box: Box, gap: number): void {
  const { length } = node.cards;
  const boxes = cells(box, length, length <= 4 ? 4 : Math.max(8, Math.ceil(length / 2)), gap);
  brush.cards(node, boxes);
}
