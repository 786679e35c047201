// biome-ignore-all lint/suspicious/noArrayIndexKey: a block is known by its place in the file
import { useState } from "react";
import { api } from "../../api/client";
import { addBlock, removeBlock, setAttribute, setLabel, together } from "../hcl/edits";
import { blocksOf, type Path } from "../hcl/outline";
import { type Codec, FIGURE } from "../hcl/values";
import { AddButton, AttributeField, Choice, Removable, Row, Section, useSource } from "./fields";

const USES = { whole: "Whole cards", memory: "Shared by memory", share: "Shared by fraction" };
const FIRST_SHARE = { memory: '"8 GiB"', share: "0.5" };

/** "25%" is a share of 0.25. */
const FRACTION: Codec = {
  read: FIGURE.read,
  write: (typed) =>
    /^\s*[\d.]+\s*%\s*$/.test(typed)
      ? String(Number((Number.parseFloat(typed) / 100).toFixed(5)))
      : FIGURE.write(typed),
};

/** The models that the cluster has, each kind's "any" first, with how much of each is free. */
function useModels(): Record<string, string> {
  const resources = api.useQuery("get", "/api/resources").data?.items ?? [];
  const models = resources.filter(({ type }) => type === "device");
  const byKind = Map.groupBy(models, ({ name }) => name.split("/").slice(0, 2).join("/"));
  return Object.fromEntries(
    [...byKind].flatMap(([kind, ofKind]) => [
      [kind, `Any ${kind}`],
      ...ofKind.map(({ name, free }) => [name, `${name.slice(kind.length + 1)} (${free} free)`]),
    ]),
  );
}

export function Devices({ resources }: { resources: Path }) {
  const { block, edit } = useSource();
  const models = useModels();
  const devices = blocksOf(block(resources), "device");
  const first = Object.keys(models).find((name) => name.endsWith("/gpu")) ?? "nvidia/gpu";
  const add = together(
    addBlock(resources, "device", first),
    setAttribute([...resources, ["device", devices.length]], "count", "1"),
  );
  return (
    <Section title="GPUs and devices" action={<AddButton noun="GPU" onClick={() => edit(add)} />}>
      {devices.map((_, position) => (
        <Device key={position} path={[...resources, ["device", position]]} models={models} />
      ))}
    </Section>
  );
}

function Device({ path, models }: { path: Path; models: Record<string, string> }) {
  const { block, source, edit } = useSource();
  const model = block(path)?.label?.text ?? "";
  const written = (["memory", "share"] as const).find((name) => source(path, name));
  // The amounts of the other ways to share, so that switching back loses nothing.
  const [amounts, setAmounts] = useState<Record<string, string | undefined>>(FIRST_SHARE);

  function setUse(use: string) {
    if (written) setAmounts({ ...amounts, [written]: source(path, written) });
    const only = (name: string) =>
      setAttribute(path, name, name === use ? amounts[name] : undefined);
    edit(together(only("memory"), only("share")));
  }

  return (
    <Removable name={model} onRemove={() => edit(removeBlock(path))}>
      <Choice
        aria-label="Model"
        choices={models}
        value={model}
        onChange={(name) => edit(setLabel(path, name))}
      />
      <Row>
        <AttributeField label="Cards" path={path} name="count" placeholder="1" />
        <div data-wide>
          <Choice label="Held as" choices={USES} value={written ?? "whole"} onChange={setUse} />
        </div>
        {written === "memory" && (
          <AttributeField kept label="GPU memory" unit="MiB" path={path} name="memory" />
        )}
        {written === "share" && (
          <AttributeField kept label="Fraction" codec={FRACTION} path={path} name="share" />
        )}
      </Row>
    </Removable>
  );
}
