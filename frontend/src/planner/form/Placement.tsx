// biome-ignore-all lint/suspicious/noArrayIndexKey: a block is known by its place in the file
// biome-ignore-all lint/suspicious/noTemplateCurlyInString: these are HCL's interpolations
import { useId, useMemo } from "react";
import { useCluster } from "../../live/live";
import { ALGORITHMS } from "../../settings/scheduler";
import { byName } from "../../ui/format";
import { addBlock, removeBlock, setAttribute, together } from "../hcl/edits";
import { blocksOf, type Path } from "../hcl/outline";
import { LIST, TEXT } from "../hcl/values";
import {
  AddButton,
  AttributeCheck,
  AttributeChoice,
  AttributeField,
  Removable,
  Row,
  Section,
  useSource,
} from "./fields";

const choicesOf = (values: Iterable<string>) =>
  Object.fromEntries([...new Set(values)].sort(byName).map((value) => [value, value]));

const OPERATORS = {
  "": "=",
  ...choicesOf(["!=", ">", ">=", "<", "<=", "regexp", "set_contains", "version"]),
};
const BY = {
  "": "Inherited",
  ...Object.fromEntries(Object.entries(ALGORITHMS).map(([name, { label }]) => [name, label])),
};
const NODE_TRAITS = ["node.class", "node.datacenter", "node.unique.name", "attr.cpu.arch"];

export function Placement({ job, group }: { job: Path; group: Path }) {
  const { block, edit } = useSource();
  const nodes = useCluster()?.nodes;
  const { pools, traits, nodeClass } = useMemo(() => {
    const keys = new Set(nodes?.flatMap(({ meta }) => Object.keys(meta)));
    return {
      pools: choicesOf(nodes?.map(({ pool }) => pool).filter((pool) => pool !== "default") ?? []),
      traits: [...NODE_TRAITS, ...[...keys].map((key) => `meta.${key}`)],
      nodeClass: nodes?.find((node) => node.nodeClass)?.nodeClass ?? "",
    };
  }, [nodes]);
  const traitList = useId();
  const placement = [...group, "placement"];
  const constraintsOf = (holder: Path) =>
    blocksOf(block(holder), "constraint").map(
      (_, index): Path => [...holder, ["constraint", index]],
    );
  const next: Path = [...group, ["constraint", constraintsOf(group).length]];
  const add = together(
    addBlock(group, "constraint"),
    setAttribute(next, "attribute", TEXT.write("${node.class}")),
    setAttribute(next, "value", TEXT.write(nodeClass)),
  );
  return (
    <Section title="Placement" action={<AddButton noun="constraint" onClick={() => edit(add)} />}>
      <Row>
        <AttributeChoice label="Algorithm" path={placement} name="algorithm" choices={BY} />
        <AttributeField
          label="Most on a node"
          path={placement}
          name="max_per_node"
          placeholder="no limit"
        />
        <AttributeField label="Priority" path={job} name="priority" placeholder="50" />
      </Row>
      <Row>
        <AttributeChoice
          label="Pool"
          path={job}
          name="node_pool"
          choices={{ "": "default", ...pools }}
        />
        <AttributeField
          label="Datacenters"
          codec={LIST}
          path={job}
          name="datacenters"
          placeholder="any"
        />
      </Row>
      <AttributeCheck label="Start all instances at once, or none" path={placement} name="gang" />
      {[...constraintsOf(job), ...constraintsOf(group)].map((path, position) => (
        <Removable
          key={position}
          name={`constraint ${position + 1}`}
          onRemove={() => edit(removeBlock(path))}
        >
          <Row>
            <AttributeField
              kept
              aria-label="Attribute"
              list={traitList}
              codec={TEXT}
              path={path}
              name="attribute"
            />
            <AttributeChoice
              aria-label="Operator"
              path={path}
              name="operator"
              choices={OPERATORS}
            />
            <AttributeField kept aria-label="Value" codec={TEXT} path={path} name="value" />
          </Row>
        </Removable>
      ))}
      <datalist id={traitList}>
        {traits.map((trait) => (
          <option key={trait} value={`\${${trait}}`} />
        ))}
      </datalist>
    </Section>
  );
}
