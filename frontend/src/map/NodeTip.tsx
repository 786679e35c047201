import { Group, Portal } from "@mantine/core";
import type { ClusterNode, Usage } from "../live/model";
import { NodeMeters } from "../live/NodeMeters";
import { labelOf, shownResources, type Units } from "../live/resources";
import { NodeStatusTag } from "../nodes/NodeStatusTag";
import { count, percent, some, words } from "../ui/format";
import { Hint } from "../ui/Page";
import type { Tile } from "./layout";
import styles from "./map.module.css";
import { changeText } from "./paint/marks";

const WIDTH = 320;
const GAP = 8;

interface Props {
  tile: Tile;
  viewport: HTMLElement;
  units: Units;
  usage: Usage;
}

/** The figures of the node under the pointer, on whichever side of it has more room. */
export function NodeTip({ tile, viewport, units, usage }: Props) {
  const { node } = tile;
  const frame = viewport.getBoundingClientRect();
  const top = frame.top + tile.y - viewport.scrollTop;
  const left = Math.min(frame.left + tile.x, window.innerWidth - WIDTH - GAP);
  const side =
    top + tile.height / 2 < window.innerHeight / 2
      ? { top: top + tile.height + GAP }
      : { bottom: window.innerHeight - top + GAP };
  const jobs = [...new Set(node.allocations.map(({ family }) => family))];
  return (
    <Portal>
      <div className={styles.tip} style={{ left, width: WIDTH, ...side }} role="tooltip">
        <Group justify="space-between" gap="xs">
          <strong>{node.name}</strong>
          <NodeStatusTag status={node.status} flagged={node.flagged} />
        </Group>
        <NodeMeters node={node} units={units} usage={usage} />
        <Hint>
          {node.change && `This plan: ${changeText(node.change)}. `}
          {jobs.length > 0
            ? `${count(node.allocations.length, "allocation")} of ${some(jobs)}`
            : "Nothing runs here"}
        </Hint>
      </div>
    </Portal>
  );
}

/** A node in words, for a screen reader. */
export function describe(node: ClusterNode): string {
  const booked = shownResources(node).map(
    (name) => `${labelOf(name)} ${percent((node.booked[name] ?? 0) / (node.capacity[name] || 1))}`,
  );
  const work = count(node.allocations.length, "allocation");
  return `${node.name}. ${words(node.status)}. ${work}. Booked: ${booked.join(", ")}`;
}
