/** Between what a form's field shows and the HCL expression that stands for it. */

import type { SyntaxNode } from "@lezer/common";
import { contains, hasErrors, parse, unescaped } from "./outline";

export interface Codec {
  /** Undefined when a field could not show the expression without changing it. */
  read(source: string): string | undefined;
  write(typed: string): string;
}

const PREFIX = "x = ";
const INTERPOLATION = /((?<!\$)\$\{[^{}]*\})/;

/** The syntax tree of a text that is exactly one expression. Its positions count `PREFIX` too. */
function expression(source: string): SyntaxNode | undefined {
  const top = parse(`${PREFIX}${source}\n`);
  const node = top.getChild("Body")?.getChild("Attribute")?.getChild("Expression");
  return node?.to === PREFIX.length + source.length && !hasErrors(top) ? node : undefined;
}

const sourceOf = (node: SyntaxNode, source: string) => (PREFIX + source).slice(node.from, node.to);
const escaped = (text: string) =>
  JSON.stringify(text)
    .slice(1, -1)
    .replaceAll(/(?<=\$\$\$|%%)\{/g, "\\u007b") // Parsers disagree on a run of these signs.
    .replaceAll("%{", "%%{")
    .replaceAll(/(?<!\$)\$\{/g, () => "$${");

/** A string in which nothing is interpolated. */
export const quote = (text: string) => `"${escaped(text)}"`;

/** A field holds a template: `${var.tag}` is kept, and any other expression is shown as one. */
export const TEXT: Codec = {
  read(source) {
    const node = source.includes("\n") ? undefined : expression(source);
    if (!node) return undefined;
    if (contains(node, ({ name }) => name === "TemplateDirective")) return undefined;
    if (/^-?[\d.]+$/.test(source)) return source;
    const isString = node.firstChild?.firstChild?.name.match(/^(StringLit|QuotedTemplate)$/);
    const whole = isString && node.firstChild?.to === node.to;
    const parts = (whole ? source.slice(1, -1) : `\${${source}}`).split(INTERPOLATION);
    const literal = (part: string) => unescaped(part.replaceAll("%%{", "%{"));
    const text = parts.map((part, odd) => (odd % 2 ? part : literal(part))).join("");
    const faithful = parts.every((part, odd) => odd % 2 || !/(?<!\$)\$\{/.test(part));
    return faithful && !text.includes("\n") ? text : undefined;
  },
  write(typed) {
    const parts = typed
      .split(INTERPOLATION)
      .map((part, odd) => (odd % 2 && expression(`"${part}"`) ? part : escaped(part)));
    return `"${parts.join("")}"`;
  },
};

const isString = (source: string) => /^"[^$]*"$/.test(source);

/** A figure, or an expression such as `4 * 1024`. Anything else is quoted for the server to judge. */
export const FIGURE: Codec = {
  read: (source) =>
    isString(source) ? TEXT.read(source) : source.includes("\n") ? undefined : source,
  write(typed) {
    const text = typed.trim();
    return expression(text) && !/^[a-z_][\w-]*$/i.test(text) ? text : quote(text);
  },
};

/** A figure in a base unit, which may be typed in a larger one. */
function measure(units: Record<string, number>): Codec {
  return {
    read: FIGURE.read,
    write(typed) {
      const [, figure, unit = ""] = typed.trim().match(/^(\d+(?:\.\d+)?)\s*([a-z]+)$/i) ?? [];
      const factor = new Map(Object.entries(units)).get(unit.toLowerCase());
      return factor ? String(Math.round(Number(figure) * factor)) : FIGURE.write(typed);
    },
  };
}

// A gigabyte is 10⁹ bytes, as it is wherever the server reads a size.
export const MIB = measure({
  ...{ m: 1, mi: 1, mib: 1, mb: 1e6 / 2 ** 20 },
  ...{ g: 1024, gi: 1024, gib: 1024, gb: 1e9 / 2 ** 20 },
  ...{ t: 2 ** 20, ti: 2 ** 20, tib: 2 ** 20, tb: 1e12 / 2 ** 20 },
});
export const MHZ = measure({ mhz: 1, ghz: 1000 });

/** The texts of a list that is written out. Undefined for any other expression. */
export function readList(source: string): string[] | undefined {
  const node = expression(source);
  const tuple = node?.firstChild?.getChild("Tuple");
  if (!tuple || tuple.to !== node?.to) return undefined;
  if (contains(tuple, ({ name }) => name === "Comment")) return undefined;
  const texts = tuple.getChildren("Expression").map((item) => TEXT.read(sourceOf(item, source)));
  return texts.every((text) => text !== undefined) ? texts : undefined;
}

export const writeList = (texts: readonly string[]) => `[${texts.map(TEXT.write).join(", ")}]`;

export const LIST: Codec = {
  read: (source) => readList(source)?.join(", "),
  write: (typed) => writeList(typed.split(/[\s,]+/).filter(Boolean)),
};
