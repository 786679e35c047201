import { Anchor } from "@mantine/core";
import { memo } from "react";
import { type ClusterNode, CPU, freeCards, GPU, MEMORY, type Usage } from "../live/model";
import { labelOf, showAmount, showAsks } from "../live/resources";
import { count, number, percent, words } from "../ui/format";
import { Meter } from "../ui/Meter";
import { Hint } from "../ui/Page";
import styles from "./map.module.css";
import { largestRooms, totalsOf } from "./totals";

interface Props {
  nodes: readonly ClusterNode[];
  usage: Usage;
  onSelect(name: string): void;
}

export const SummaryFigures = memo(function SummaryFigures({ nodes, usage, onSelect }: Props) {
  const hasGpus = nodes.some((node) => node.capacity[GPU]);
  return (
    <div className={styles.summary}>
      {(hasGpus ? [CPU, MEMORY, GPU] : [CPU, MEMORY]).map((resource) => (
        <ResourceFigure key={resource} resource={resource} nodes={nodes} usage={usage} />
      ))}
      <LargestFit nodes={nodes} onSelect={onSelect} />
    </div>
  );
});

function ResourceFigure({
  resource,
  nodes,
  usage,
}: Omit<Props, "onSelect"> & { resource: string }) {
  const { total, booked, free, used, idle } = totalsOf(nodes, resource, usage);
  const show = (amount: number) => showAmount(resource, amount, {});
  const ready = resource === GPU ? nodes.filter(({ status }) => status === "ready") : [];
  const whole = ready.reduce((sum, node) => sum + freeCards(node), 0);
  const label = labelOf(resource);
  return (
    <section className={styles.figure} aria-label={label}>
      <h2>{label} free</h2>
      <div>
        <strong>{show(free)}</strong>{" "}
        <Hint>
          of {resource === GPU ? `${number(total)}, ${number(whole)} whole` : show(total)}
        </Hint>
      </div>
      <Meter bare label={label} total={total} booked={booked} used={used} />
      <Hint>
        {percent(total && booked / total)} booked
        {idle !== undefined && ` · ${show(idle)} booked but idle`}
      </Hint>
    </section>
  );
}

function LargestFit({ nodes, onSelect }: Omit<Props, "usage">) {
  const rooms = [...largestRooms(nodes)];
  return (
    <section className={styles.figure} aria-label="Largest job that fits" data-wide>
      <h2>Largest job that still fits on one node</h2>
      {rooms.length === 0 && <strong>None</strong>}
      <div className={styles.rooms}>
        {rooms.map(([resource, room]) => (
          <div key={resource}>
            <Hint>By {resource === MEMORY ? "memory" : labelOf(resource)}</Hint>
            <span>{showAsks(room, {})}</span>
            <Anchor component="button" inherit truncate onClick={() => onSelect(room.node)}>
              {room.node}
            </Anchor>
          </div>
        ))}
      </div>
    </section>
  );
}

/** "40 nodes, 1 draining · 212 allocations" */
export function census(shown: readonly ClusterNode[], all: number): string {
  const nodes = `${shown.length < all ? `${number(shown.length)} of ` : ""}${count(all, "node")}`;
  const unready = [...Map.groupBy(shown, ({ status }) => status)]
    .filter(([status]) => status !== "ready")
    .map(([status, { length }]) => `${number(length)} ${words(status).toLowerCase()}`);
  const allocations = shown.reduce((sum, node) => sum + node.allocations.length, 0);
  return `${[nodes, ...unready].join(", ")} · ${count(allocations, "allocation")}`;
}
