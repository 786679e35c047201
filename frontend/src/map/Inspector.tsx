import { CloseButton, Group } from "@mantine/core";
import { AllocationLink, LogsLink, NodeLink } from "../app/links";
import { type Allocation, type ClusterNode, nameOf, type Usage } from "../live/model";
import { NodeMeters } from "../live/NodeMeters";
import { showAsks, type Units } from "../live/resources";
import { CardList } from "../nodes/CardList";
import { NodeStatusTag } from "../nodes/NodeStatusTag";
import { jobColour } from "../theme/jobColour";
import { Facts } from "../ui/Facts";
import { count } from "../ui/format";
import { Hint } from "../ui/Page";
import { Tag } from "../ui/Tag";
import { Swatch } from "./Legend";
import styles from "./map.module.css";

const MOST_LISTED = 100;

interface Props {
  node: ClusterNode;
  units: Units;
  usage: Usage;
  onClose(): void;
}

/** The selected node, beside the map. */
export function Inspector({ node, units, usage, onClose }: Props) {
  const { name, datacenter, pool, nodeClass, meta, allocations } = node;
  return (
    <aside className={styles.inspector} aria-label="Selected node">
      <Group gap="xs" wrap="nowrap">
        <h2>
          <NodeLink name={name} />
        </h2>
        <NodeStatusTag status={node.status} flagged={node.flagged} />
        <CloseButton ml="auto" aria-label="Clear the selection" onClick={onClose} />
      </Group>
      <NodeMeters all node={node} units={units} usage={usage} />
      <div>
        <h3>{count(allocations.length, "allocation")}</h3>
        <ul className={styles.allocations}>
          {allocations.slice(0, MOST_LISTED).map((allocation) => (
            <li key={allocation.id}>
              <Swatch colour={jobColour(allocation.family)} />
              <AllocationName allocation={allocation} />
              {allocation.state !== "running" && <Tag>{allocation.state}</Tag>}
              <Hint>{showAsks(allocation, units)}</Hint>
            </li>
          ))}
        </ul>
        {allocations.length > MOST_LISTED && <Hint>The node's page lists the rest.</Hint>}
      </div>
      {node.cards.length > 0 && (
        <div>
          <h3>{count(node.cards.length, "device")}</h3>
          <CardList node={node} />
        </div>
      )}
      <Facts of={{ Datacenter: datacenter, Pool: pool, Class: nodeClass, ...meta }} />
    </aside>
  );
}

/** Work that something else placed has no page to link to. */
export function AllocationName({ allocation }: { allocation: Allocation }) {
  const name = nameOf(allocation);
  if (allocation.foreign) return <span>{name}</span>;
  return (
    <Group component="span" gap={4} wrap="nowrap">
      <AllocationLink id={allocation.id}>{name}</AllocationLink>
      <LogsLink id={allocation.id} name={name} />
    </Group>
  );
}
