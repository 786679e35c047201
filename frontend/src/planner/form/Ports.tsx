// biome-ignore-all lint/suspicious/noArrayIndexKey: a block is known by its place in the file
import { addBlock, type Edit, removeBlock, setAttribute, setLabel, together } from "../hcl/edits";
import { blocksOf, type Path } from "../hcl/outline";
import { readList, writeList } from "../hcl/values";
import {
  AddButton,
  AttributeField,
  Removable,
  Row,
  Section,
  TypedField,
  useSource,
} from "./fields";
import { isContainer } from "./Workload";

export function Ports({ group, task }: { group: Path; task: Path }) {
  const { block, source, edit } = useSource();
  const network = [...group, "network"];
  const config = [...task, "config"];
  const labels = blocksOf(block(network), "port").map(({ label }) => label?.text ?? "");
  const published =
    isContainer(source(task, "driver")) && readList(source(config, "ports") ?? "[]");

  /** A container is reachable only on the ports that its `config` names too. */
  function publish(change: (labels: string[]) => string[]): Edit | false {
    if (!published) return false;
    const next = change(published);
    return setAttribute(config, "ports", next.length > 0 ? writeList(next) : undefined);
  }

  function add() {
    const label = labels.includes("http") ? `port${labels.length + 1}` : "http";
    edit(
      together(
        addBlock(network, "port", label),
        publish((all) => [...all, label]),
      ),
    );
  }

  return (
    <Section title="Ports" action={<AddButton noun="port" onClick={add} />}>
      {labels.map((label, position) => {
        const path: Path = [...network, ["port", position]];
        const rename = (typed: string) =>
          together(
            setLabel(path, typed),
            publish((all) => all.map((each) => (each === label ? typed : each))),
          );
        const removal = together(
          removeBlock(path),
          publish((all) => all.filter((each) => each !== label)),
        );
        return (
          <Removable key={position} name={`port ${label}`} onRemove={() => edit(removal)}>
            <Row>
              <TypedField label="Label" value={label} onChange={(typed) => edit(rename(typed))} />
              <AttributeField
                label="On the node"
                path={path}
                name="static"
                placeholder="any free"
              />
              <AttributeField label="In the task" path={path} name="to" placeholder="the same" />
            </Row>
          </Removable>
        );
      })}
    </Section>
  );
}
