/** The large levels: a card with figures, named GPU holders and, at the largest, allocations. */

import { type Allocation, type ClusterNode, CPU, GPU, MEMORY, nameOf } from "../../live/model";
import { labelOf, showAsks, shownResources, showPart } from "../../live/resources";
import { count, percent } from "../../ui/format";
import { levelOf } from "../colouring";
import { hardwareOf } from "../grouping";
import type { Box, Tile } from "../layout";
import { type Brush, cells } from "./brush";
import { planMark, statusMark } from "./marks";
import { heatOf } from "./palette";

const PAD = 10;
const HEADER = 36;
const BAR_ROW = 18;

const LIST_ROW = 19;
const CARDS_PER_ROW = 4;
const MOST_CARD_ROWS = 4;

const barsOf = (node: ClusterNode, listed: number) =>
  listed ? shownResources(node).slice(0, 7) : [CPU, MEMORY];
const cardRowHeight = (listed: number) => (listed > 10 ? 34 : 24);
const cardRows = ({ cards }: ClusterNode) =>
  Math.min(MOST_CARD_ROWS, Math.ceil(cards.length / CARDS_PER_ROW));

/** The height does not depend on what runs, so that cards stay put as work comes and goes. */
export function cardHeight(node: ClusterNode, listed: number): number {
  const bars = barsOf(node, listed).length * BAR_ROW;
  const cards = cardRows(node) * cardRowHeight(listed);
  return 2 * PAD + HEADER + bars + (cards && cards + 2) + (listed && listed * LIST_ROW + 10);
}

export function paintCard(brush: Brush, tile: Tile, listed: number): void {
  const { palette } = brush.scene;
  const { node } = tile;
  const x = tile.x + PAD;
  const width = tile.width - 2 * PAD;
  brush.plate(tile, palette.plate, statusMark(node, palette)?.colour ?? palette.line, 7);
  paintHeader(brush, node, { x, y: tile.y + PAD, width, height: HEADER });

  let y = tile.y + PAD + HEADER;
  for (const resource of barsOf(node, listed)) {
    paintResource(brush, node, resource, { x, y, width, height: BAR_ROW }, listed > 0);
    y += BAR_ROW;
  }
  const height = cardRows(node) * cardRowHeight(listed);
  if (height) paintCards(brush, node, { x, y: y + 5, width, height: height - 6 });
  y += height && height + 2;

  const bottom = tile.y + tile.height - PAD;
  if (listed) {
    brush.fill(palette.line, x, y + 5, width, 1);
    y += 10;
  }
  if (listed || !height) paintList(brush, node, { x, y, width, height: bottom - y }, listed > 0);
  const planned = planMark(node, palette);
  if (planned) brush.outline(tile, planned.colour, 7);
}

function paintHeader(brush: Brush, node: ClusterNode, { x, y, width }: Box): void {
  const { palette, colouring, usage } = brush.scene;
  const level = colouring.by === "job" ? undefined : levelOf(node, colouring, usage);
  const mark = planMark(node, palette) ?? statusMark(node, palette);
  const right = { align: "right", weight: 600 } as const;
  let taken = 0;
  if (mark) taken = brush.text(mark.text, x + width, y + 7, { ...right, colour: mark.colour });
  else if (level !== undefined) {
    taken = brush.text(percent(level), x + width, y + 7, right) + 14;
    brush.fill(heatOf(palette, level), x + width - taken, y + 2, 9, 9);
  }
  brush.text(node.name, x, y + 7, {
    size: 13,
    weight: 600,
    keepEnd: true,
    maxWidth: width - taken - 6,
  });

  const work = count(node.allocations.length, "allocation");
  const about = node.cards.length > 0 ? [hardwareOf(node), node.nodeClass] : [node.nodeClass, work];
  const style = { colour: palette.muted, maxWidth: width };
  brush.text(about.filter(Boolean).join(" · "), x, y + 23, style);
}

function paintResource(brush: Brush, node: ClusterNode, name: string, box: Box, wide: boolean) {
  const { palette, units } = brush.scene;
  const total = node.capacity[name] ?? 0;
  const booked = node.booked[name] ?? 0;
  const [labelWidth, figureWidth] = wide ? [68, 104] : [50, 36];
  const middle = box.y + 8;
  const figure = wide ? showPart(name, booked, total, units) : percent(total && booked / total);
  brush.text(labelOf(name), box.x, middle, { colour: palette.muted, maxWidth: labelWidth - 4 });
  brush.text(figure, box.x + box.width, middle, { align: "right", maxWidth: figureWidth - 4 });
  const width = box.width - labelWidth - figureWidth;
  const bar = { x: box.x + labelWidth, y: middle - 5, width, height: 9 };
  brush.bar(node, name, bar, 2);
}

function paintCards(brush: Brush, node: ClusterNode, box: Box): void {
  const { length } = node.cards;
  const perRow = Math.max(Math.min(length, CARDS_PER_ROW), Math.ceil(length / MOST_CARD_ROWS));
  const boxes = cells(box, length, Math.max(2, perRow), 3, 6);
  brush.cards(node, boxes);
}

function paintList(brush: Brush, node: ClusterNode, box: Box, detailed: boolean): void {
  const { palette, units } = brush.scene;
  const rows = Math.floor((box.height + 4) / LIST_ROW);
  const allocations = node.allocations.toSorted(
    (a, b) => Number(!a.change) - Number(!b.change) || weight(b) - weight(a),
  );
  const shown = allocations.slice(0, allocations.length > rows ? Math.max(0, rows - 1) : rows);
  const middleOf = (row: number) => box.y + row * LIST_ROW + 10;
  for (const [row, allocation] of shown.entries()) {
    const y = middleOf(row);
    const style = { colour: palette.muted, align: "right", maxWidth: box.width * 0.55 } as const;
    const taken = detailed
      ? brush.text(showAsks(allocation, units), box.x + box.width, y, style)
      : 0;
    const sign = allocation.change && (allocation.change === "added" ? "+ " : "− ");
    brush.fill(brush.colourOf(allocation), box.x, y - 5, 9, 9);
    brush.text((sign ?? "") + nameOf(allocation), box.x + 15, y, {
      maxWidth: box.width - taken - 23,
    });
  }
  const rest = allocations.length - shown.length;
  const style = { colour: palette.muted };
  if (rest > 0 && shown.length > 0)
    brush.text(`and ${rest} more`, box.x + 15, middleOf(rows - 1), style);
  if (allocations.length === 0 && rows > 0)
    brush.text("Nothing runs here", box.x, middleOf(0), style);
}

const weight = ({ amounts }: Allocation) => (amounts[GPU] ?? 0) * 1e9 + (amounts[MEMORY] ?? 0);
