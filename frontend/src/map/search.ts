/** The search language of the map and the node list: `h100 pool:cloud -status:ready free:gpu`. */

import { type Allocation, type ClusterNode, freeCards, GPU } from "../live/model";
import { traitOf } from "./grouping";

interface Term {
  negated: boolean;
  key: string;
  value: string;
}

const TERM = /(-?)(?:([\w.-]+):)?(?:"([^"]*)"?|(\S*))/g;

function parse(query: string): Term[] {
  return [...query.matchAll(TERM)]
    .map(([, minus, key = "", quoted, bare]) => ({
      negated: minus === "-",
      key: key === "dc" ? "datacenter" : key,
      value: (quoted ?? bare ?? "").toLowerCase(),
    }))
    .filter(({ value }) => value);
}

/** A term as it is typed. */
export const term = (key: string, value: string) =>
  /\s/.test(value) ? `${key}:"${value}"` : `${key}:${value}`;

const contains = (text: string, value: string) => text.toLowerCase().includes(value);
const isOfJob = ({ job, family }: Allocation, value: string) =>
  job.toLowerCase() === value || family.toLowerCase() === value;

function hasResource(node: ClusterNode, value: string, spare: boolean): boolean {
  if (value === "gpu" && node.capacity[GPU]) return !spare || freeCards(node) > 0;
  return Object.entries(node.capacity).some(
    ([name, total]) =>
      name.toLowerCase() === value && total > (spare ? (node.booked[name] ?? 0) : 0),
  );
}

function matches(node: ClusterNode, { key, value }: Term): boolean {
  switch (key) {
    case "":
      return (
        [node.name, node.datacenter, node.pool, node.nodeClass, ...Object.values(node.meta)].some(
          (text) => contains(text, value),
        ) ||
        node.cards.some((card) => contains(card.model, value) || contains(card.id, value)) ||
        node.allocations.some((allocation) => contains(allocation.job, value))
      );
    case "job":
      return node.allocations.some((allocation) => isOfJob(allocation, value));
    case "has":
    case "free":
      return hasResource(node, value, key === "free");
    case "name":
      return contains(node.name, value);
    case "gpu":
      return contains(traitOf(node, key), value);
    default:
      return traitOf(node, key).toLowerCase() === value;
  }
}

export function searchNodes(nodes: readonly ClusterNode[], query: string): readonly ClusterNode[] {
  const terms = parse(query);
  if (terms.length === 0) return nodes;
  return nodes.filter((node) => terms.every((each) => matches(node, each) !== each.negated));
}

/** Picks out the allocations of the jobs that a query names, if it names any. */
export function jobsSought(query: string): ((allocation: Allocation) => boolean) | undefined {
  const terms = parse(query).filter(({ key, negated }) => key === "job" && !negated);
  if (terms.length === 0) return undefined;
  return (allocation) => terms.some(({ value }) => isOfJob(allocation, value));
}

export const SEARCH_HELP = {
  "h100 r12": "Words match a name, job, card or meta value",
  "job:train": "Nodes that run a job",
  "pool:cloud": "Also dc, class, status, gpu and any meta key",
  "free:gpu": "Nodes with some of a resource to spare",
  "has:bandwidth": "Nodes that offer a resource",
  "-status:ready": "A minus sign leaves nodes out",
};
