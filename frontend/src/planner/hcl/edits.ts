/** Small changes to an HCL text that leave the rest of it, comments included, as it was typed. */

import {
  type Attribute,
  attributeIn,
  type Block,
  blockAt,
  outline,
  type Path,
  type Span,
} from "./outline";
import { quote } from "./values";

export type Edit = (text: string) => string;

const INDENT = "  ";

export const together =
  (...edits: (Edit | false)[]): Edit =>
  (text) =>
    edits.reduce((changed: string, edit) => (edit ? edit(changed) : changed), text);

/** Blocks on the path are made as needed. Without a value, the attribute is removed. */
export const setAttribute =
  (path: Path, name: string, source: string | undefined): Edit =>
  (text) => {
    const block = blockAt(outline(text), path);
    const present = attributeIn(block, name);
    if (source === undefined) return present ? pruned(without(text, present), path) : text;
    if (!present) return withAttribute(withPath(text, path), path, `${name} = ${source}`);
    return spliced(text, { from: present.to - present.source.length, to: present.to }, source);
  };

export const addBlock =
  (path: Path, type: string, label?: string): Edit =>
  (given) => {
    const [text, parent] = opened(withPath(given, path), path);
    const before = text.slice(0, parent.body.to).trimEnd();
    const gap = before.length > parent.body.from ? "\n\n" : "\n";
    const indent = parent.type ? indentAt(text, parent.from) + INDENT : "";
    const header = label === undefined ? type : `${type} ${quote(label)}`;
    return `${before}${gap}${indent}${header} {}${text.slice(before.length)}`;
  };

export const removeBlock =
  (path: Path): Edit =>
  (text) => {
    const block = blockAt(outline(text), path);
    return block ? pruned(without(text, block), path.slice(0, -1)) : text;
  };

export const setLabel =
  (path: Path, label: string): Edit =>
  (text) => {
    const present = blockAt(outline(text), path)?.label;
    return present ? spliced(text, present, quote(label)) : text;
  };

const spliced = (text: string, { from, to }: Span, insert: string) =>
  text.slice(0, from) + insert + text.slice(to);

const lineStart = (text: string, position: number) => text.slice(0, position).lastIndexOf("\n") + 1;
const lineEnd = (text: string, position: number) => `${text}\n`.indexOf("\n", position);
const indentAt = (text: string, position: number) =>
  text.slice(lineStart(text, position)).match(/^[ \t]*/)?.[0] ?? "";

function withPath(text: string, path: Path): string {
  const last = path.at(-1);
  if (last === undefined || blockAt(outline(text), path)) return text;
  const [type, which] = typeof last === "string" ? [last] : last;
  return addBlock(path.slice(0, -1), type, typeof which === "string" ? which : undefined)(text);
}

/** A block that was written on one line is given lines of its own, so that it can take more. */
function opened(text: string, path: Path): [string, Block] {
  const block = blockAt(outline(text), path);
  if (!block) throw new Error("The HCL has a syntax error, so it cannot be edited for you.");
  const body = text.slice(block.body.from, block.body.to);
  if (body.includes("\n") || !block.type) return [text, block];
  const indent = indentAt(text, block.from);
  const inside = body.trim() && `\n${indent}${INDENT}${body.trim()}`;
  return opened(spliced(text, block.body, `${inside}\n${indent}`), path);
}

function withAttribute(given: string, path: Path, line: string): string {
  const [text, block] = opened(given, path);
  const last = block.attributes.at(-1);
  const at = Math.min(lineEnd(text, last?.to ?? block.body.from), block.body.to);
  const indent = last ? indentAt(text, last.from) : indentAt(text, block.from) + INDENT;
  const gap = !last && block.blocks.length > 0 ? "\n" : "";
  return aligned(spliced(text, { from: at, to: at }, `\n${indent}${line}${gap}`), path);
}

/** Lines up the equals signs of the block's last run of one-line attributes. */
function aligned(text: string, path: Path): string {
  const run: Attribute[] = [];
  for (const attribute of blockAt(outline(text), path)?.attributes.toReversed() ?? []) {
    const next = run.at(-1);
    const adjoins = !next || lineEnd(text, attribute.from) + 1 === lineStart(text, next.from);
    if (!adjoins) break;
    run.push(attribute);
  }
  const width = Math.max(...run.map(({ name }) => name.length));
  return run.reduce((changed, { from, to, name }) => {
    const line = text.slice(from, to).replace(/^[\w-]+[ \t]*=/, `${name.padEnd(width)} =`);
    return spliced(changed, { from, to }, line);
  }, text);
}

/** Takes its lines with it when nothing else is on them, and leaves no stray blank line. */
function without(text: string, span: Span): string {
  const before = text.slice(0, span.from);
  const after = text.slice(span.to);
  if (!/\n[ \t]*$/.test(before) || !/^[ \t]*\n/.test(after)) return before + after;
  const head = before.replace(/\n[ \t]*$/, "");
  const tail = after.replace(/^[ \t]*/, "");
  if (/^\n\s*\}/.test(tail)) return head.trimEnd() + tail;
  return /[{\n]$/.test(head) ? head + tail.replace(/^\n+/, "\n") : head + tail;
}

/** A block without a label goes when the last thing in it has gone. */
function pruned(text: string, path: Path): string {
  const block = blockAt(outline(text), path);
  const isBare = block?.type && !block.label && !text.slice(block.body.from, block.body.to).trim();
  return isBare ? removeBlock(path)(text) : text;
}
