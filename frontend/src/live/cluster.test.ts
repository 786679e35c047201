import { expect, test } from "vitest";
import { changed, clusterOf } from "./cluster";
import { freeCards, GPU } from "./model";
import { deltaOf, mapOf, nodesWith } from "./testing";

const NODES = [{ name: "n-10" }, { name: "n-2", gpus: ["a", "b"] }];
const start = clusterOf(
  mapOf(NODES, [
    { id: 1, node: "n-2" },
    { id: 2, node: "n-10" },
  ]),
);

test("deltas lead to the cluster that a fresh map would give", () => {
  const bigger = { name: "n-2", gpus: ["a"], capacity: { cpu: 5000 } };
  const arrived = { id: 3, node: "n-3", amounts: { memory: 7 } };
  const resized = { id: 1, node: "n-2", amounts: { cpu: 300 } };
  const first = changed(start, deltaOf(1, mapOf([{ name: "n-3" }, bigger], [arrived], 2)));
  const second = changed(
    first,
    deltaOf(2, mapOf([], [resized], 3), { nodes: ["n-10"], allocations: [2] }),
  );
  expect(second).toEqual(clusterOf(mapOf([bigger, { name: "n-3" }], [resized, arrived], 3)));
});

test("nodes are ordered as people count", () => {
  const grown = changed(start, deltaOf(1, mapOf([{ name: "n-3" }], [], 2)));
  expect(grown.nodes.map(({ name }) => name)).toEqual(["n-2", "n-3", "n-10"]);
});

test("a node that a change leaves alone is the same object", () => {
  const next = changed(start, deltaOf(1, mapOf([], [], 2), { allocations: [1] }));
  expect(next.byName.get("n-10")).toBe(start.byName.get("n-10"));
  expect(next.byName.get("n-2")?.booked).toEqual({});
});

test("a share counts as the larger of its compute and its memory", () => {
  const [node] = nodesWith(
    [{ name: "n", gpus: ["a", "b", "c"] }],
    [
      { id: 1, node: "n", cards: [["a", true, 24_000, 1000]] },
      { id: 2, node: "n", cards: [["b", false, 12_000, 0]] },
      { id: 3, node: "n", cards: [[1, false, 6000, 250]] },
    ],
  );
  expect(node?.booked[GPU]).toBe(1.75);
  expect(node && freeCards(node)).toBe(1);
});

test("a successor and what it replaces do not overbook a node", () => {
  const both = [1, 2].map((id) => ({ id, node: "n", amounts: { cpu: 800 } }));
  expect(nodesWith([{ name: "n" }], both)[0]?.booked).toEqual({ cpu: 1000 });
});
