export interface Difference {
  field: string;
  before?: string;
  after?: string;
}

const isNested = (value: unknown): value is object =>
  typeof value === "object" &&
  value !== null &&
  (!Array.isArray(value) || value.some((item) => typeof item === "object"));

function leaves(value: unknown, path: string[]): [string, string][] {
  if (value === null || value === undefined) return [];
  if (isNested(value)) {
    return Object.entries(value).flatMap(([key, part]) => leaves(part, [...path, key]));
  }
  if (Array.isArray(value) && value.length === 0) return [];
  return [[path.join(".") || "value", Array.isArray(value) ? value.join(", ") : String(value)]];
}

/** The fields in which two JSON values differ, with dotted paths. */
export function differences(before: unknown, after: unknown): Difference[] {
  const [old, next] = [new Map(leaves(before, [])), new Map(leaves(after, []))];
  return [...new Set([...old.keys(), ...next.keys()])]
    .map((field) => ({ field, before: old.get(field), after: next.get(field) }))
    .filter((each) => each.before !== each.after);
}

export const same = (a: unknown, b: unknown) => JSON.stringify(a) === JSON.stringify(b);

/** The entries that differ, with null for each that is gone. */
export function patchBetween<Value>(before: Record<string, Value>, after: Record<string, Value>) {
  const gone = Object.keys(before).filter((name) => !Object.hasOwn(after, name));
  return Object.fromEntries<Value | null>([
    ...gone.map((name) => [name, null] as const),
    ...Object.entries(after).filter(([name, value]) => !same(before[name], value)),
  ]);
}

export function patched<Value>(base: Record<string, Value>, patch: Record<string, Value | null>) {
  const entries = Object.entries({ ...base, ...patch });
  return Object.fromEntries(entries.filter((entry): entry is [string, Value] => entry[1] !== null));
}
