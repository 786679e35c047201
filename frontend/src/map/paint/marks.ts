/** What sets a node apart: a status other than ready, or a part in a plan. */

import type { ClusterNode } from "../../live/model";
import { words } from "../../ui/format";
import type { Palette } from "./palette";

export interface Mark {
  colour: string;
  text: string;
}

export function statusMark(node: ClusterNode, palette: Palette): Mark | undefined {
  if (node.status === "lost") return { colour: palette.bad, text: "Lost" };
  if (node.status !== "ready") return { colour: palette.warn, text: words(node.status) };
  return node.flagged ? { colour: palette.warn, text: "Overbooked" } : undefined;
}

export function planMark({ change }: ClusterNode, palette: Palette): Mark | undefined {
  if (!change) return undefined;
  return { colour: change.added ? palette.good : palette.bad, text: changeText(change) };
}

export function changeText({ added, removed }: NonNullable<ClusterNode["change"]>): string {
  return [added && `+${added}`, removed && `−${removed}`].filter(Boolean).join(" ");
}
