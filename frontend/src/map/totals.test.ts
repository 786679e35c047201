import { expect, test } from "vitest";
import { CPU, GPU, NO_USAGE } from "../live/model";
import { nodesWith } from "../live/testing";
import { largestRooms, totalsOf } from "./totals";

const nodes = nodesWith(
  [
    { name: "big", capacity: { cpu: 4000, memory: 9000 } },
    { name: "drained", status: "draining", capacity: { cpu: 90_000, memory: 90_000 } },
    { name: "gpu", gpus: ["a", "b", "c"] },
    { name: "starved", gpus: ["d", "e", "f"] },
  ],
  [
    { id: 1, node: "big", amounts: { cpu: 1000 } },
    { id: 2, node: "gpu", amounts: { cpu: 200 }, cards: [["a", false, 6000, 250]] },
    { id: 3, node: "starved", amounts: { cpu: 1000 } },
  ],
);

test("room on a node that takes no work is not free", () => {
  expect(totalsOf(nodes, CPU, NO_USAGE)).toEqual({ total: 96_000, booked: 2200, free: 3800 });
});

test("use beyond the booking on one node does not hide idle room on another", () => {
  const readings = new Map([
    ["big", { cpu: 400, memory: 0 }],
    ["gpu", { cpu: 900, memory: 0 }],
  ]);
  expect(totalsOf(nodes, CPU, { synthetic: false, nodes: readings })).toMatchObject({
    used: 1300,
    idle: 600,
  });
});

test("the largest job needs whole cards, CPU and memory on one ready node", () => {
  expect([...largestRooms(nodes).values()]).toEqual([
    { node: "gpu", amounts: { cpu: 800, memory: 1000, [GPU]: 2 } },
    { node: "big", amounts: { cpu: 3000, memory: 9000 } },
  ]);
});
