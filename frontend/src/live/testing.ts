/** Builders of the server's messages, for tests. */

import type { Schemas } from "../api/client";
import { clusterOf } from "./cluster";

export interface TestNode {
  name: string;
  status?: Schemas["NodeStatus"];
  pool?: string;
  meta?: Record<string, string>;
  capacity?: Record<string, number>;
  /** The ids of its GPUs, which have 24,000 MiB each. */
  gpus?: string[];
}

export interface TestAllocation {
  id: number;
  node: string;
  job?: string;
  amounts?: Record<string, number>;
  cards?: Schemas["MapShare"][];
}

export function mapOf(
  nodes: TestNode[],
  allocations: TestAllocation[] = [],
  revision = 1,
): Schemas["ClusterMap"] {
  return {
    revision,
    resources: {},
    capacity: {},
    nodes: {
      name: nodes.map(({ name }) => name),
      status: nodes.map(({ status = "ready" }) => status),
      datacenter: nodes.map(() => "dc1"),
      pool: nodes.map(({ pool = "default" }) => pool),
      node_class: nodes.map(() => ""),
      meta: nodes.map(({ meta = {} }) => meta),
      capacity: nodes.map(({ capacity }) => ({ cpu: 1000, memory: 1000, ...capacity })),
      cards: nodes.map(({ gpus = [] }) => gpus.map((id) => [id, "nvidia/gpu/L4", 24_000, true])),
      flagged: nodes.map(() => false),
    },
    groups: allocations.map(({ job = "web", amounts = { cpu: 100 } }) => ({
      namespace: "default",
      job,
      family: job,
      group: "main",
      amounts,
      foreign: false,
    })),
    allocations: {
      id: allocations.map(({ id }) => id),
      node: allocations.map(({ node }) => node),
      group: allocations.map((_, position) => position),
      index: allocations.map(() => 0),
      state: allocations.map(() => "running"),
      cards: allocations.map(({ cards = [] }) => cards),
    },
  };
}

export const nodesWith = (nodes: TestNode[], allocations: TestAllocation[] = []) =>
  clusterOf(mapOf(nodes, allocations)).nodes;

export function deltaOf(
  since: number,
  changed: Schemas["ClusterMap"],
  removed: { nodes?: string[]; allocations?: number[] } = {},
): Schemas["DeltaFrame"] {
  const { nodes = [], allocations = [] } = removed;
  return {
    type: "delta",
    since,
    changed,
    removed_nodes: nodes,
    removed_allocations: allocations,
    jobs: [],
  };
}
