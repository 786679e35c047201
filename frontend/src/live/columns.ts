/** Turns the server's columns into the browser's rows. */

import type { Schemas } from "../api/client";
import type { components } from "../api/schema";
import { type Allocation, GPU, isGpu, type NodeFacts, type Usage } from "./model";

type Tuples = components["schemas"];

type Row<Columns> = {
  [Name in keyof Columns]: Columns[Name] extends (infer Cell)[] ? Cell : never;
};

/** Reads one row of a table whose columns are equally long. */
function reader<Columns>(columns: Columns, row: number) {
  return <Name extends keyof Columns>(name: Name) =>
    (columns[name] as unknown[])[row] as Row<Columns>[Name];
}

export function nodesOf({ nodes }: { nodes: Schemas["MapNodes"] }): NodeFacts[] {
  return nodes.name.map((name, row) => {
    const cell = reader(nodes, row);
    const cards = (cell("cards") as Tuples["MapCard"][]).map(
      ([id, fullName, memoryMib, healthy]) => {
        const [, type = "", ...model] = fullName.split("/");
        return { id, type, model: model.join("/"), memoryMib, healthy };
      },
    );
    const gpus = cards.filter(isGpu).length;
    return {
      name,
      status: cell("status"),
      datacenter: cell("datacenter"),
      pool: cell("pool"),
      nodeClass: cell("node_class"),
      meta: cell("meta"),
      capacity: gpus ? { ...cell("capacity"), [GPU]: gpus } : cell("capacity"),
      cards,
      flagged: cell("flagged"),
    };
  });
}

export function allocationsOf({ allocations, groups, nodes }: Schemas["ClusterMap"]): Allocation[] {
  const cardsOn = new Map(nodes.name.map((name, row) => [name, nodes.cards[row]]));
  return allocations.id.map((id, row) => {
    const cell = reader(allocations, row);
    const { namespace, job, family, group, amounts, foreign } = groups[
      cell("group")
    ] as Schemas["MapGroup"];
    const [node, index, state] = [cell("node"), cell("index"), cell("state")];
    const cards = (cell("cards") as Tuples["MapShare"][]).map(
      ([card, whole, memoryMib, thousandths]) => ({
        // A card of a node that is in the same message comes as its position there.
        card: typeof card === "string" ? card : String(cardsOn.get(node)?.[card]?.[0]),
        whole,
        memoryMib,
        thousandths,
      }),
    );

    return { id, node, namespace, job, family, group, index, state, foreign, amounts, cards };
  });
}

export function usageOf(usage: Schemas["FleetUsage"]): Usage {
  const readings = usage.nodes.map((name, row) => {
    const cell = reader(usage, row);
    const percent = cell("gpu_percent");
    const gpuLoad = percent === null ? undefined : percent / 100;
    return [name, { cpu: cell("cpu_mhz"), memory: cell("memory_mib"), gpuLoad }] as const;
  });
  return { synthetic: usage.synthetic, nodes: new Map(readings) };
}
