/** How resources and their amounts are named and written. */

import type { Schemas } from "../api/client";
import { byName, decimal, gpus, mbps, mhz, mib } from "../ui/format";
import { type Allocation, type ClusterNode, CPU, DISK, GPU, MEMORY } from "./model";

export type Units = Readonly<Record<string, Schemas["MapResource"]>>;

const BUILT_IN = new Map([
  [CPU, { label: "CPU", show: mhz }],
  [MEMORY, { label: "Memory", show: mib }],
  [GPU, { label: "GPU", show: gpus }],
  [DISK, { label: "Disk", show: mib }],
  ["mbits", { label: "Network", show: mbps }],
  ["cores", { label: "Cores", show: decimal }],
  ["ports", { label: "Ports", show: decimal }],
]);
const ORDER = [...BUILT_IN.keys()];

export const isBuiltIn = (name: string) => BUILT_IN.has(name) || name.startsWith("ports:");
export const labelOf = (name: string) => BUILT_IN.get(name)?.label ?? name;

export function showAmount(name: string, amount: number, units: Units): string {
  const { scale = 1, unit = "" } = units[name] ?? {};
  return BUILT_IN.get(name)?.show(amount) ?? `${decimal(amount / scale)} ${unit}`.trim();
}

/** "12 / 64 GiB", or "512 MiB / 64 GiB" where the units differ. */
export function showPart(name: string, part: number, total: number, units: Units): string {
  const [figure, unit] = showAmount(name, part, units).split(" ");
  const whole = showAmount(name, total, units);
  const bare = !unit || part === 0 || name === GPU || whole.endsWith(` ${unit}`);
  return `${bare ? figure : `${figure} ${unit}`} / ${whole}`;
}

function inOrder(names: Iterable<string>): string[] {
  const rank = (name: string) => (BUILT_IN.has(name) ? ORDER.indexOf(name) : ORDER.length);
  return [...names].sort((a, b) => rank(a) - rank(b) || byName(a, b));
}

export function resourcesOf(nodes: readonly ClusterNode[]): string[] {
  const names = new Set<string>();
  for (const node of nodes) for (const name in node.capacity) names.add(name);
  return inOrder(names);
}

const isMain = (name: string) => [CPU, MEMORY, GPU].includes(name) || !isBuiltIn(name);

/** What is worth a bar of its own: CPU, memory, GPUs and custom resources. */
export const shownResources = (node: ClusterNode) =>
  inOrder(Object.keys(node.capacity).filter(isMain));

/** "1 GPU · 2 GHz · 4 GiB · 1 matlab" */
export function showAsks({ amounts }: Pick<Allocation, "amounts">, units: Units): string {
  return inOrder(Object.keys(amounts).filter(isMain))
    .sort((a, b) => Number(b === GPU) - Number(a === GPU))
    .map((name) => {
      const amount = showAmount(name, amounts[name] ?? 0, units);
      return isBuiltIn(name) ? amount : `${amount} ${name}`;
    })
    .join(" · ");
}
