import { useMemo, useState } from "react";
import type { Edit } from "../hcl/edits";
import { type Block, blocksOf, type Path } from "../hcl/outline";
import { MHZ, MIB } from "../hcl/values";
import { CustomResources } from "./CustomResources";
import { Devices } from "./Devices";
import {
  AttributeChoice,
  AttributeField,
  Choice,
  LabelField,
  Row,
  Section,
  SourceContext,
} from "./fields";
import { Placement } from "./Placement";
import { Ports } from "./Ports";
import { Workload } from "./Workload";

const JOB: Path = ["job"];
const TYPES = { "": "Service", batch: "Batch", system: "System", sysbatch: "System batch" };

/** Each task of the file, and the group that it is in. */
export function tasksIn(root: Block): { name: string; group: Path; task: Path }[] {
  return blocksOf(blocksOf(root, "job")[0], "group").flatMap((outer, position) =>
    blocksOf(outer, "task").map((inner, index) => {
      const group: Path = [...JOB, ["group", position]];
      const name = `${outer.label?.text} / ${inner.label?.text}`;
      return { name, group, task: [...group, ["task", index]] };
    }),
  );
}

/** A view of the HCL. It holds no values of its own, so the two can never disagree. */
export function JobForm({ root, edit }: { root: Block; edit(edit: Edit): void }) {
  const context = useMemo(() => ({ root, edit }), [root, edit]);
  const [picked, setPicked] = useState(0);
  const tasks = tasksIn(root);
  const position = Math.min(picked, tasks.length - 1);
  const { group = JOB, task = JOB } = tasks[position] ?? {};
  const resources = [...task, "resources"];
  return (
    <SourceContext value={context}>
      <Section title="Job">
        <Row>
          <div data-wide>
            <LabelField label="Name" path={JOB} />
          </div>
          <AttributeChoice label="Type" path={JOB} name="type" choices={TYPES} />
          <AttributeField label="Count" path={group} name="count" placeholder="1" />
        </Row>
        {tasks.length > 1 && (
          <Choice
            label="Group and task to edit"
            choices={Object.fromEntries(tasks.map(({ name }, index) => [index, name]))}
            value={String(position)}
            onChange={(index) => setPicked(Number(index))}
          />
        )}
        <Workload task={task} />
      </Section>
      <Section title="Each instance">
        <Row>
          <AttributeField
            label="CPU"
            unit="MHz"
            codec={MHZ}
            path={resources}
            name="cpu"
            placeholder="100"
          />
          <AttributeField
            label="Memory"
            unit="MiB"
            codec={MIB}
            path={resources}
            name="memory"
            placeholder="300"
          />
          <AttributeField
            label="Memory limit"
            unit="MiB"
            codec={MIB}
            path={resources}
            name="memory_max"
            placeholder="same"
          />
          <AttributeField
            label="Disk"
            unit="MiB"
            codec={MIB}
            path={[...group, "ephemeral_disk"]}
            name="size"
            placeholder="300"
          />
        </Row>
      </Section>
      <Devices resources={resources} />
      <Ports group={group} task={task} />
      <CustomResources resources={resources} />
      <Placement job={JOB} group={group} />
    </SourceContext>
  );
}
