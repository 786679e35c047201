export interface Pair {
  name: string;
  value: string;
}

/** Says which name two rows of a list share. An object built from them would silently lose one. */
export function repetitionIn(...lists: (readonly { name: string }[])[]): string | undefined {
  const repeated = lists.flatMap((rows) => {
    const names = rows.map(({ name }) => name.trim()).filter(Boolean);
    return names.filter((name, position) => names.indexOf(name) < position);
  });
  return repeated[0] && `"${repeated[0]}" is listed twice. Remove or rename one.`;
}

export const pairsOf = (entries: Record<string, string>): Pair[] =>
  Object.entries(entries).map(([name, value]) => ({ name, value }));

/** Rows that were added and left blank are dropped. */
export function entriesOf(pairs: readonly Pair[]): Record<string, string> {
  const filled = pairs.filter(({ name, value }) => name.trim() || value);
  return Object.fromEntries(filled.map(({ name, value }) => [name.trim(), value]));
}
