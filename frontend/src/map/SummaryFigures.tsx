import { Anchor } from "@mantine/core";
import { memo } from "react";
import { type ClusterNode, CPU, freeCards, GPU, MEMORY, type Usage } from "../live/model";
import { labelOf, showAmount, showAsks } from "../live/resources";
import { Figure, Figures } from "../ui/Figure";
import { count, number, percent, words } from "../ui/format";
import { Meter } from "../ui/Meter";
import { Hint } from "../ui/Page";
import { largestRooms, type Room, totalsOf } from "./totals";

interface Props {
  nodes: readonly ClusterNode[];
  usage: Usage;
  onSelect(name: string): void;
}

export const SummaryFigures = memo(function SummaryFigures({ nodes, usage, onSelect }: Props) {
  const hasGpus = nodes.some((node) => node.capacity[GPU]);
  return (
    <Figures>
      {(hasGpus ? [CPU, MEMORY, GPU] : [CPU, MEMORY]).map((resource) => (
        <ResourceFigure key={resource} resource={resource} nodes={nodes} usage={usage} />
      ))}
      <LargestFit nodes={nodes} onSelect={onSelect} />
    </Figures>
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
    <Figure
      title={`${label} free`}
      value={show(free)}
      beside={`of ${resource === GPU ? `${number(total)} · ${number(whole)} whole` : show(total)}`}
    >
      <Meter bare label={label} total={total} booked={booked} used={used} />
      <Hint>
        {percent(total && booked / total)} booked
        {idle !== undefined && ` · ${show(idle)} booked but idle`}
      </Hint>
    </Figure>
  );
}

function LargestFit({ nodes, onSelect }: Omit<Props, "usage">) {
  const [first, ...others] = [...largestRooms(nodes)];
  const place = ({ node }: Room) => (
    <Anchor component="button" inherit onClick={() => onSelect(node)}>
      {node}
    </Anchor>
  );
  return (
    <Figure
      title="Largest job that still fits"
      value={first ? showAsks(first[1], {}) : "None"}
      beside={first && <>on {place(first[1])}</>}
      wide
    >
      <div>
        {others.map(([resource, room]) => (
          <div key={resource}>
            <Hint>
              Most {resource === MEMORY ? resource : labelOf(resource)}: {showAsks(room, {})} on{" "}
              {place(room)}
            </Hint>
          </div>
        ))}
        {others.length === 0 && <Hint>As one instance, on a node that takes work</Hint>}
      </div>
    </Figure>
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
