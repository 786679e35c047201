/** Where the blocks and attributes of an HCL text stand. Nothing is evaluated: the server does that. */

import type { SyntaxNode } from "@lezer/common";
import { hclLanguage } from "codemirror-lang-hcl";

export interface Span {
  from: number;
  to: number;
}

export interface Attribute extends Span {
  name: string;
  /** The expression, as it is written. */
  source: string;
}

export interface Block extends Span {
  type: string;
  /** The first label. No block of a job file has two. */
  label?: Span & { text: string };
  /** What is between the braces. */
  body: Span;
  attributes: Attribute[];
  blocks: Block[];
}

/** A block type, which stands for the first such block, or a type with a label or a position. */
export type Step = string | readonly [type: string, which: string | number];
export type Path = readonly Step[];

export const parse = (text: string) => hclLanguage.parser.parse(text).topNode;

export function contains(node: SyntaxNode, found: (node: SyntaxNode) => boolean): boolean {
  if (found(node)) return true;
  for (let child = node.firstChild; child; child = child.nextSibling) {
    if (contains(child, found)) return true;
  }
  return false;
}

export const hasErrors = (node: SyntaxNode) => contains(node, ({ type }) => type.isError);

/** The file, as a block that holds the others. It is `sound` when it has no syntax error. */
export type Outline = Block & { sound: boolean };

// Strings and comments are matched only so that a "<<" in one is passed over.
const HEREDOC =
  /"(?:[^"\\\n]|\\.)*"|(?:#|\/\/).*|\/\*[\s\S]*?\*\/|<<-?([\w-]+)\n(?:.*\n)*?[ \t]*\1(?=[ \t]*$)/gm;

/** The parser is slow in a heredoc and can end one mid-line, so each becomes a name as long. */
const withoutHeredocs = (text: string) =>
  text.replaceAll(HEREDOC, (found, marker) => (marker ? "x".repeat(found.length) : found));

// One edit asks about the same text several times.
let latest: { text: string; outline: Outline } | undefined;

export function outline(text: string): Outline {
  if (latest?.text !== text) {
    const top = parse(`${withoutHeredocs(text)}\n`);
    const whole = { from: 0, to: text.length };
    const contents = contentsOf(top, text);
    latest = {
      text,
      outline: { ...whole, type: "", body: whole, ...contents, sound: !hasErrors(top) },
    };
  }
  return latest.outline;
}

function contentsOf(parent: SyntaxNode, text: string) {
  const body = parent.getChild("Body");
  return {
    attributes: (body?.getChildren("Attribute") ?? []).map((node) => attributeOf(node, text)),
    blocks: (body?.getChildren("Block") ?? []).map((node) => blockOf(node, text)),
  };
}

const textOf = (span: Span | null, text: string) => (span ? text.slice(span.from, span.to) : "");

function attributeOf(node: SyntaxNode, text: string): Attribute {
  const value = node.getChild("Expression");
  const name = textOf(node.firstChild, text);
  return { from: node.from, to: value?.to ?? node.to, name, source: textOf(value, text) };
}

function blockOf(node: SyntaxNode, text: string): Block {
  const { from, to } = node;
  const label = node.getChild("BlockLabel");
  return {
    from,
    to,
    type: textOf(node.firstChild, text),
    label: label
      ? { from: label.from, to: label.to, text: unquoted(textOf(label, text)) }
      : undefined,
    body: { from: node.getChild("{")?.to ?? to, to: node.getChild("}")?.from ?? to },
    ...contentsOf(node, text),
  };
}

const ESCAPES: Record<string, string> = { n: "\n", r: "\r", t: "\t" };

export const unescaped = (literal: string) =>
  literal.replaceAll(/\\(u[\da-f]{4}|U[\da-f]{8}|.)/gi, (_, code: string) =>
    code.length > 1
      ? String.fromCodePoint(Math.min(0x10ffff, Number.parseInt(code.slice(1), 16)))
      : (ESCAPES[code] ?? code),
  );

const unquoted = (label: string) => (label.startsWith('"') ? unescaped(label.slice(1, -1)) : label);

export const blocksOf = (parent: Block | undefined, type: string) =>
  parent?.blocks.filter((block) => block.type === type) ?? [];

export function blockAt(root: Block, path: Path): Block | undefined {
  return path.reduce<Block | undefined>((parent, step) => {
    const [type, which] = typeof step === "string" ? [step, 0] : step;
    const blocks = blocksOf(parent, type);
    return typeof which === "number"
      ? blocks[which]
      : blocks.find(({ label }) => label?.text === which);
  }, root);
}

export const attributeIn = (block: Block | undefined, name: string) =>
  block?.attributes.find((attribute) => attribute.name === name);

/** The blocks that hold a position, the outermost first. */
export function blocksAround(parent: Block, position: number): Block[] {
  const inner = parent.blocks.find(({ body }) => body.from <= position && position <= body.to);
  return inner ? [inner, ...blocksAround(inner, position)] : [];
}
