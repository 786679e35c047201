import { expect, test } from "vitest";
import type { Schemas } from "../api/client";
import { GPU } from "../live/model";
import { nodesWith } from "../live/testing";
import { withPlans } from "./overlay";

const nodes = nodesWith(
  [{ name: "a" }, { name: "b", gpus: ["g"] }, { name: "c" }],
  [{ id: 1, node: "a" }],
);
const booking = {
  amounts: { cpu: 500 },
  items: [{ resource: "ports", items: { spans: [[80, 81]] } }],
  cards: [{ id: "g", whole: false, memory_mib: 6000, thousandths: 250 }],
};
const move = {
  job: "web",
  placed: [{ group: "main", index: 0, node: "b", booking }],
  stopped: [{ id: 1, node: "a" }],
  preempted: [],
} as unknown as Schemas["Plan"];

test("before a plan, what would stop is marked and still booked", () => {
  const [a, b, c] = withPlans(nodes, [move], "before");
  expect(a).toMatchObject({ booked: { cpu: 100 }, allocations: [{ change: "removed" }] });
  expect(b).toMatchObject({ allocations: [], change: { added: 1, removed: 0 } });
  expect(c).toBe(nodes[2]);
});

test("after a plan, the booking has moved", () => {
  const booked = withPlans(nodes, [move], "after").map((node) => node.booked);
  expect(booked).toEqual([{}, { cpu: 500, ports: 2, [GPU]: 0.25 }, {}]);
});
