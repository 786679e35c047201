import { setAttribute, together } from "../hcl/edits";
import type { Path } from "../hcl/outline";
import { quote, readList, TEXT, writeList } from "../hcl/values";
import { lineOf, wordsOf } from "./command";
import { AttributeChoice, Row, TypedField, useSource } from "./fields";

const DRIVERS = { exec: "exec", docker: "docker", podman: "podman", raw_exec: "raw_exec" };

export const isContainer = (driver = "") => /^"(docker|podman)"$/.test(driver);

/** What the task runs: a command, an image, or a command in an image. */
export function Workload({ task }: { task: Path }) {
  const { source, edit } = useSource();
  const config = [...task, "config"];
  const driver = source(task, "driver");
  const command = TEXT.read(source(config, "command") ?? '""');
  const args = readList(source(config, "args") ?? "[]");
  // Arguments without a command go to the image's own, which one line cannot say.
  const isOneLine = command !== undefined && args && (command || args.length === 0);

  function setCommand(line: string) {
    const [first, ...rest] = wordsOf(line);
    edit(
      together(
        setAttribute(config, "command", first === undefined ? undefined : TEXT.write(first)),
        setAttribute(config, "args", rest.length > 0 ? writeList(rest) : undefined),
      ),
    );
  }

  function setImage(typed: string) {
    const image = typed.trim();
    edit(
      together(
        setAttribute(config, "image", image ? TEXT.write(image) : undefined),
        !!image &&
          /^"(raw_)?exec"$/.test(driver ?? "") &&
          setAttribute(task, "driver", quote("docker")),
      ),
    );
  }

  return (
    <>
      <TypedField
        label="Command"
        placeholder={isContainer(driver) ? "the image's own" : "python3 train.py --epochs 3"}
        value={isOneLine ? lineOf(command ? [command, ...args] : []) : undefined}
        onChange={setCommand}
      />
      <Row>
        <div style={{ gridColumn: "span 3" }}>
          <TypedField
            label="Image"
            placeholder="none"
            value={TEXT.read(source(config, "image") ?? '""')}
            onChange={setImage}
          />
        </div>
        <AttributeChoice label="Driver" path={task} name="driver" choices={DRIVERS} />
      </Row>
    </>
  );
}
