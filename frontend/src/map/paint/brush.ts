/** What the painters of every level share: colours, text, bars and cards. */

import {
  type Allocation,
  type Card,
  type ClusterNode,
  fractionOfCard,
  type Usage,
  usedOf,
} from "../../live/model";
import type { Units } from "../../live/resources";
import { jobColour } from "../../theme/jobColour";
import { SANS } from "../../theme/theme";
import { mib } from "../../ui/format";
import type { Colouring, Emphasis } from "../colouring";
import type { Box } from "../layout";
import type { Palette } from "./palette";

export interface Scene {
  palette: Palette;
  colouring: Colouring;
  usage: Usage;
  units: Units;
  emphasis?: Emphasis;
}

export interface TextStyle {
  colour?: string;
  size?: number;
  weight?: number;
  align?: CanvasTextAlign;
  /** Longer text is cut short with an ellipsis. */
  maxWidth?: number;
  /** Cut the middle out, for names that differ at their ends. */
  keepEnd?: boolean;
}

const LEAST_TEXT_HEIGHT = 14;

/** What one allocation holds of a card, as it is drawn. */
interface Part extends Box {
  allocation: Allocation;
  whole: boolean;
}

export class Brush {
  // Setting a canvas's style costs more than a small fill, so repeats are skipped.
  private colour = "";
  private font = "";

  constructor(
    private readonly context: CanvasRenderingContext2D,
    readonly scene: Scene,
  ) {
    context.textBaseline = "middle";
  }

  fill(colour: string, x: number, y: number, width: number, height: number): void {
    this.dip(colour);
    this.context.fillRect(x, y, width, height);
  }

  plate({ x, y, width, height }: Box, fill: string, edge: string, radius: number): void {
    this.context.beginPath();
    this.context.roundRect(x + 0.5, y + 0.5, width - 1, height - 1, radius);
    this.dip(fill);
    this.context.fill();
    this.context.strokeStyle = edge;
    this.context.lineWidth = 1;
    this.context.stroke();
  }

  outline({ x, y, width, height }: Box, colour: string, radius: number): void {
    this.context.beginPath();
    this.context.roundRect(x, y, width, height, radius);
    this.context.strokeStyle = colour;
    this.context.lineWidth = 2;
    this.context.stroke();
  }

  /** A diagonal line, or two for a cross: the sign for "takes no work" that needs no colour. */
  strike({ x, y, width, height }: Box, colour: string, cross: boolean): void {
    this.context.beginPath();
    this.context.moveTo(x + 1, y + height - 1);
    this.context.lineTo(x + width - 1, y + 1);
    if (cross) {
      this.context.moveTo(x + 1, y + 1);
      this.context.lineTo(x + width - 1, y + height - 1);
    }
    this.context.strokeStyle = colour;
    this.context.lineWidth = 1.5;
    this.context.stroke();
  }

  /** Returns the width taken. `y` is the middle of the line. */
  text(text: string, x: number, y: number, style: TextStyle = {}): number {
    const { colour = this.scene.palette.text, align = "left", maxWidth = Infinity } = style;
    let shown = text;
    let width = this.measure(text, style);
    for (let kept = Math.floor((text.length * maxWidth) / width); width > maxWidth; kept--) {
      if (kept < 2) return 0;
      const tail = style.keepEnd ? Math.floor(kept / 2) : 0;
      shown = `${text.slice(0, kept - tail)}…${text.slice(text.length - tail)}`;
      width = this.measure(shown, style);
    }
    this.dip(colour);
    this.context.textAlign = align;
    this.context.fillText(shown, x, y);
    return width;
  }

  measure(text: string, { size = 11, weight = 400 }: TextStyle = {}): number {
    const font = `${weight} ${size}px ${SANS}`;
    if (font !== this.font) this.context.font = font;
    this.font = font;
    return this.context.measureText(text).width;
  }

  colourOf(allocation: Allocation): string {
    const { palette, colouring, emphasis } = this.scene;
    if (allocation.change) return allocation.change === "added" ? palette.added : palette.removed;
    if (emphasis && !emphasis(allocation)) return palette.faded;
    return colouring.by === "job" ? jobColour(allocation.family) : palette.booked;
  }

  /** One segment for each allocation's part of a resource, over a line for its measured use. */
  bar(node: ClusterNode, resource: string, { x, y, width, height }: Box, lineHeight: number): void {
    this.fill(this.scene.palette.track, x, y, width, height);
    const scale = width / Math.max(node.capacity[resource] ?? 0, node.booked[resource] ?? 0, 1e-9);
    let booked = 0;
    for (const allocation of node.allocations) {
      const amount = allocation.amounts[resource];
      if (!amount) continue;
      const left = Math.round(booked * scale);
      booked += amount;
      const length = Math.max(1, Math.round(booked * scale) - left);
      const gap = length > 3 && left + length < width ? 1 : 0;
      this.fill(this.colourOf(allocation), x + left, y, length - gap, height);
    }
    const used = usedOf(node, resource, this.scene.usage) ?? 0;
    const length = Math.min(width, Math.round(used * scale));
    this.fill(this.scene.palette.muted, x, y + height + 1, length, lineHeight);
  }

  /** A node's cards, one to a box. Their holders are named where there is room. */
  cards(node: ClusterNode, boxes: readonly Box[]): void {
    const parts = node.cards.flatMap((card, index) => this.card(node, card, boxes[index] as Box));
    if ((boxes[0]?.height ?? 0) < LEAST_TEXT_HEIGHT) return;
    // Whole cards that one allocation holds side by side share one name.
    const runs: Part[] = [];
    for (const part of parts) {
      const run = runs.at(-1);
      const joins =
        run?.whole &&
        part.whole &&
        run.allocation === part.allocation &&
        run.y === part.y &&
        part.x - run.x - run.width < 5;
      if (joins) run.width = part.x + part.width - run.x;
      else runs.push(part);
    }
    for (const run of runs) if (run.width >= 36) this.labelHeld(run);
  }

  private card(node: ClusterNode, card: Card, box: Box): Part[] {
    const { palette } = this.scene;
    const { x, y, width, height } = box;
    const parts: Part[] = [];
    this.fill(palette.track, x, y, width, height);
    let taken = 0;
    for (const allocation of node.allocations) {
      for (const share of allocation.cards) {
        if (share.card !== card.id) continue;
        const left = Math.round(Math.min(1, taken) * width);
        taken += fractionOfCard(share, card);
        const length = Math.round(Math.min(1, taken) * width) - left;
        const gap = length > 3 && left + length < width ? 1 : 0;
        this.fill(this.colourOf(allocation), x + left, y, length - gap, height);
        parts.push({ allocation, whole: share.whole, x: x + left, y, width: length, height });
      }
    }
    if (!card.healthy) this.strike(box, palette.bad, true);
    else if (height >= LEAST_TEXT_HEIGHT && taken < 1) this.labelSpare(card, box, 1 - taken);
    return card.healthy ? parts : [];
  }

  private labelHeld({ allocation, x, y, width, height }: Part): void {
    const style = { colour: this.inkOn(allocation), size: 10, weight: 500, maxWidth: width - 6 };
    // A wash over the run fills the gaps between its cards, and leaves them faintly visible.
    this.context.globalAlpha = 0.6;
    this.fill(this.colourOf(allocation), x, y, width - 1, height);
    this.context.globalAlpha = 1;
    this.text(allocation.family, x + 4, y + height / 2 + 0.5, style);
  }

  private labelSpare({ memoryMib }: Card, { x, y, width, height }: Box, spare: number): void {
    const texts = [memoryMib > 0 && `${mib(memoryMib * spare)} free`, spare === 1 && "free"];
    const style = { colour: this.scene.palette.muted, size: 10, align: "right" } as const;
    const fitting = texts.find((each) => each && this.measure(each, style) < width * spare - 8);
    if (fitting) this.text(fitting, x + width - 4, y + height / 2 + 0.5, style);
  }

  private inkOn(allocation: Allocation): string {
    const { booked, faded, text, ink } = this.scene.palette;
    return [booked, faded].includes(this.colourOf(allocation)) ? text : ink;
  }

  private dip(colour: string): void {
    if (colour !== this.colour) this.context.fillStyle = colour;
    this.colour = colour;
  }
}

/** `count` boxes that fill `box` in rows of `perRow`. */
export function cells(box: Box, count: number, perRow: number, gap: number, rowGap = gap): Box[] {
  const step = (box.width + gap) / perRow;
  const rowStep = (box.height + rowGap) / Math.ceil(count / perRow);
  return Array.from({ length: count }, (_, index) => {
    const left = Math.round((index % perRow) * step);
    return {
      x: box.x + left,
      y: box.y + Math.round(Math.floor(index / perRow) * rowStep),
      width: Math.max(1, Math.round(((index % perRow) + 1) * step) - left - gap),
      height: Math.max(1, Math.floor(rowStep) - rowGap),
    };
  });
}
