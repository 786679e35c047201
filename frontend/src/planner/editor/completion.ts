/** What can be written at the cursor, from the server's description of a job file. */

import {
  type Completion,
  type CompletionContext,
  type CompletionResult,
  snippetCompletion,
} from "@codemirror/autocomplete";
import { syntaxTree } from "@codemirror/language";
import type { components } from "../../api/schema";
import { attributeIn, type Block, blocksAround, blocksOf, outline } from "../hcl/outline";

type Described = components["schemas"]["BlockDescription"];
type Attribute = components["schemas"]["AttributeDescription"];

export interface Vocabulary {
  job?: Described;
  /** What the cluster declares. A task asks for these in `resources`. */
  resources: readonly components["schemas"]["ResourceSummary"][];
}

const attribute = (name: string, type: string, choices: string[] = []): Attribute => ({
  name,
  type,
  choices,
  default: "",
  required: false,
});

const block = (name: string, labels: string[], parts: Partial<Described>): Described => ({
  name,
  labels,
  attributes: [],
  blocks: [],
  repeatable: true,
  open: false,
  ...parts,
});

const VARIABLE = block("variable", ["name"], {
  attributes: ["type", "default", "description"].map((name) => attribute(name, "")),
});
const DRIVER_OPTIONS = [
  attribute("command", "text"),
  attribute("args", "list"),
  attribute("image", "text"),
  attribute("ports", "list"),
];
const NOT_CODE = /Comment|Heredoc/;

export function complete(context: CompletionContext, known: Vocabulary): CompletionResult | null {
  const { state, pos } = context;
  const node = syntaxTree(state).resolveInner(pos, -1);
  if (!known.job || NOT_CODE.test(`${node.name} ${node.parent?.name}`)) return null;
  const line = state.doc.lineAt(pos);
  const before = line.text.slice(0, pos - line.from);
  // The line being typed is a syntax error, so the file is read without it.
  const stays = /[{}]\s*$/.test(line.text) && !/=/.test(line.text) ? line.text : "";
  const root = outline(state.sliceDoc(0, line.from) + stays + state.sliceDoc(line.to));
  const around = blocksAround(root, line.from);
  const described = describe(around, known);
  const offer = (typed: string, options: Completion[], validFor = /^[\w-]*$/) => ({
    from: pos - typed.length,
    options,
    validFor,
  });

  const variable = before.match(/\bvar\.([\w-]*)$/);
  if (variable) {
    const names = blocksOf(root, "variable").map(({ label }) => label?.text ?? "");
    return offer(variable[1] ?? "", names.map(constant));
  }
  const device = before.match(/^\s*device\s+"([^"]*)$/);
  if (device) {
    const models = known.resources.filter(({ type }) => type === "device").map(({ name }) => name);
    const kinds = models.map((name) => name.split("/").slice(0, 2).join("/"));
    return offer(device[1] ?? "", [...new Set([...kinds, ...models])].map(constant), /^[^"]*$/);
  }
  const [, name, typedValue] = before.match(/^\s*([\w-]+)\s*=\s*"([^"]*)$/) ?? [];
  if (typedValue !== undefined) {
    const choices = described?.attributes.find((each) => each.name === name)?.choices ?? [];
    return offer(typedValue, choices.map(constant));
  }
  const word = before.match(/^\s*([\w-]*)$/)?.[1];
  if (word === undefined || !described || !(word || context.explicit)) return null;
  return offer(word, membersOf(described, around.at(-1) ?? root));
}

const constant = (label: string): Completion => ({ label, type: "constant" });

function describe(around: Block[], { job, resources }: Vocabulary): Described | undefined {
  const file = block("", [], {
    blocks: [...(job ? [job] : []), VARIABLE, block("locals", [], {})],
  });
  const found = around.reduce<Described | undefined>((parent, { type, label }) => {
    const name = type === "dynamic" ? label?.text : type;
    return type === "content" ? parent : parent?.blocks.find((each) => each.name === name);
  }, file);
  const custom = resources
    .filter(({ type }) => type !== "device")
    .map(({ name, type, options }) => attribute(name, type, options));
  const more = { resources: custom, config: DRIVER_OPTIONS }[found?.name ?? ""] ?? [];
  return found && { ...found, attributes: [...found.attributes, ...more] };
}

/** What is already there is not offered again, unless it can be repeated. */
function membersOf({ attributes, blocks }: Described, present: Block): Completion[] {
  const values = attributes
    .filter(({ name }) => !attributeIn(present, name))
    .map(({ name, type, choices, required, default: usual }) => {
      const isText = choices.length > 0 || /^(text|duration)$/.test(type);
      return snippetCompletion(`${name} = ${isText ? '"#{}"' : "#{}"}`, {
        label: name,
        type: "property",
        detail: [type, usual && `default ${usual}`].filter(Boolean).join(", "),
        boost: Number(required),
      });
    });
  const nested = blocks
    .filter(({ name, repeatable }) => repeatable || blocksOf(present, name).length === 0)
    .map(({ name, labels }) => {
      const header = [name, ...labels.map((label) => `"#{${label}}"`)].join(" ");
      return snippetCompletion(`${header} {\n\t#{}\n}`, {
        label: name,
        type: "type",
        detail: "block",
      });
    });
  return [...values, ...nested];
}
