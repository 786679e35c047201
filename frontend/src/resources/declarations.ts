/** A resource's declaration, as the fields of a form and back. */

import type { Schemas } from "../api/client";
import { type Keyed, keyed } from "../ui/EditableList";
import { some } from "../ui/format";
import { entriesOf, type Pair, pairsOf, repetitionIn } from "../ui/pairs";

type Declaration = Schemas["Declaration"];

export interface ResourceRow {
  name: string;
  type: Schemas["ResourceType"];
  amount: string;
  /** "1-4, 9" */
  spans: string;
  members: string[];
  secret: boolean;
  options: Keyed<Pair>[];
  reserved: string;
  automatic: string;
}

export const BLANK_RESOURCE: ResourceRow = {
  name: "",
  type: "scalar",
  amount: "",
  spans: "",
  members: [],
  secret: true,
  options: [],
  reserved: "",
  automatic: "",
};

export const TYPE_LABELS: Record<ResourceRow["type"], string> = {
  scalar: "Amount",
  range: "Number range",
  "ip-range": "Address range",
  set: "Set of items",
  enum: "Named options",
};

export function rowOf(name: string, declaration: Declaration): ResourceRow {
  const { type, amount, begin, end, items, secret, reserved, automatic } = declaration;
  const listed = Array.isArray(items) ? items.map(String) : [];
  const bounds = [begin, end].filter((bound) => bound !== undefined && bound !== null).join("-");
  return {
    name,
    type,
    amount: String(amount ?? ""),
    spans: type === "set" ? "" : listed.join(", ") || bounds,
    members: type === "set" ? listed : [],
    secret: secret ?? true,
    options: items && !Array.isArray(items) ? pairsOf(items).map(keyed) : [],
    reserved: String(reserved ?? ""),
    automatic: automatic ?? "",
  };
}

export const rowsOf = (declarations: Record<string, Declaration>) =>
  Object.entries(declarations).map(([name, declaration]) => keyed(rowOf(name, declaration)));

export function declarationOf(row: ResourceRow): Schemas["DeclarationInput"] {
  const { type } = row;
  const reserved = row.reserved.trim() || undefined;
  if (type === "scalar") return { type, amount: row.amount.trim(), reserved };
  if (type === "set") return { type, items: row.members, secret: row.secret };
  if (type === "enum") return { type, items: entriesOf(row.options) };
  const items = row.spans.split(",").flatMap((span) => span.trim() || []);
  return { type, items, reserved, automatic: row.automatic.trim() || undefined };
}

const isBlank = ({ name, amount, spans, members, options }: ResourceRow) =>
  !(name.trim() || amount || spans || members.length || options.length);

export const declarationsOf = (rows: readonly ResourceRow[]) =>
  Object.fromEntries(
    rows.filter((row) => !isBlank(row)).map((row) => [row.name.trim(), declarationOf(row)]),
  );

export const mistakeInResources = (rows: readonly ResourceRow[]) =>
  repetitionIn(rows, ...rows.map(({ options }) => options));

/** A declaration in a few words: "64 GiB, 2 GiB reserved". */
export function showDeclaration(declaration: Declaration): string {
  const { amount, spans, members, options, reserved, automatic } = rowOf("", declaration);
  const named = options.map(({ name, value }) => `${name} = ${value}`);
  return [
    amount || spans || some([...members, ...named], 12),
    reserved && `${reserved} reserved`,
    automatic && `automatic ${automatic}`,
  ]
    .filter(Boolean)
    .join("; ");
}
