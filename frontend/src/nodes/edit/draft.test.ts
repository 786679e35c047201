import { expect, test } from "vitest";
import { keyed } from "../../ui/EditableList";
import { changeBetween, draftOf, mistakeIn } from "./draft";

const base = draftOf({
  pool: "default",
  meta: { rack: "r1", row: "3" },
  resources: {
    memory: { type: "scalar", amount: "64 GiB" },
    cores: { type: "range", begin: 0, end: 7 },
    token: { type: "set", items: ["********#1"], secret: true },
  },
  devices: [{ name: "nvidia/gpu/L4", ids: ["a", "b"], memory: "24 GiB" }],
});

test("an untouched form asks for nothing", () => {
  expect(
    changeBetween(base, { ...base, meta: [...base.meta, keyed({ name: "", value: "" })] }),
  ).toBeUndefined();
});

test("only what was changed is sent, with null for what was removed", () => {
  const resources = base.resources.map((row) =>
    row.name === "cores" ? { ...row, spans: `${row.spans}, 9,` } : row,
  );
  expect(changeBetween(base, { ...base, resources, meta: base.meta.slice(1) })).toEqual({
    form: { mesos_resources: "", mesos_attributes: "" },
    resources: { cores: { type: "range", items: ["0-7", "9"] } },
    meta: { rack: null },
    attributes: {},
  });
});

test("fewer devices keep the first ids", () => {
  const devices = base.devices.map((row) => ({ ...row, count: "1" }));
  expect(changeBetween(base, { ...base, devices })?.form?.devices).toEqual([
    { name: "nvidia/gpu/L4", count: 1, ids: ["a"], memory: "24 GiB" },
  ]);
});

test("a key that is listed twice is refused, not dropped", () => {
  const meta = [...base.meta, keyed({ name: " rack", value: "r2" })];
  expect(mistakeIn({ ...base, meta })).toContain('"rack" is listed twice');
  expect(mistakeIn(base)).toBeUndefined();
});
