import { expect, test } from "vitest";
import { nodesWith } from "../live/testing";
import { searchNodes, term } from "./search";

const nodes = nodesWith(
  [
    { name: "app-1", meta: { rack: "r1", site: "New York" }, capacity: { uplink: 10 } },
    { name: "app-2", meta: { rack: "r10" }, status: "draining", capacity: { uplink: 10 } },
    { name: "gpu-1", pool: "ml", gpus: ["GPU-9b5d"] },
    { name: "gpu-2", pool: "ml", gpus: ["GPU-77aa"] },
  ],
  [
    { id: 1, node: "gpu-1", job: "train", cards: [["GPU-9b5d", false, 100, 0]] },
    { id: 2, node: "app-1", job: "trainer", amounts: { uplink: 10 } },
  ],
);

test.each([
  ["a word matches part of a name, in any case", "APP", "app-1 app-2"],
  ["a word matches a card's id", "9b5d", "gpu-1"],
  ["a word matches part of a job", "train", "app-1 gpu-1"],
  ["job: names one job exactly", "job:train", "gpu-1"],
  ["a meta key matches its whole value", "rack:r1", "app-1"],
  ["a value with a space is quoted", term("site", "New York"), "app-1"],
  ["every term must hold", "pool:ml 2", "gpu-2"],
  ["a minus sign excludes", "-status:ready", "app-2"],
  ["a shared card is not free", "free:gpu", "gpu-2"],
  ["a resource that is used up is not free", "free:uplink", "app-2"],
  ["a half-typed term hides nothing", "pool:", "app-1 app-2 gpu-1 gpu-2"],
  ["an object's built-in names are not meta keys", "constructor:x", ""],
])("%s", (_, query, found) => {
  expect(
    searchNodes(nodes, query)
      .map(({ name }) => name)
      .join(" "),
  ).toBe(found);
});
