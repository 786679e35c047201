import { expect, test } from "vitest";
import { differences, patchBetween, patched } from "./differences";

test("nested changes are named by their paths", () => {
  const before = { pool: "a", meta: { rack: "r1", row: "3" }, ports: [1, 2] };
  const after = { pool: "a", meta: { rack: "r2" }, ports: [1, 2], eligible: false };
  expect(differences(before, after)).toEqual([
    { field: "meta.rack", before: "r1", after: "r2" },
    { field: "meta.row", before: "3" },
    { field: "eligible", after: "false" },
  ]);
});

test("a patch laid over someone else's edit keeps both", () => {
  const mine = patchBetween<number>({ a: 1, b: 1, c: 1 }, { a: 2, c: 1 });
  expect(patched({ a: 1, b: 1, c: 3, d: 4 }, mine)).toEqual({ a: 2, c: 3, d: 4 });
});
