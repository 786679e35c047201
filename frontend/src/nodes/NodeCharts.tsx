import { SegmentedControl, SimpleGrid } from "@mantine/core";
import { useState } from "react";
import { api, NOT_LIVE } from "../api/client";
import { type Card, type ClusterNode, CPU, isGpu, MEMORY } from "../live/model";
import { type Sample, useSamples } from "../live/useSamples";
import { mhz, mib, percent } from "../ui/format";
import { Panel } from "../ui/Page";
import { UsageChart } from "../ui/UsageChart";
import { sharesOf } from "./CardList";
import { SyntheticTag } from "./SyntheticTag";

const SPANS = [
  { value: 60, label: "1 min" },
  { value: 300, label: "5 min" },
  { value: 1800, label: "30 min" },
];
const COLUMNS = { base: 1, xs: 2 };

export function NodeCharts({ node }: { node: ClusterNode }) {
  const params = { path: { name: node.name } };
  const history = api.useQuery("get", "/api/nodes/{name}/usage", { params }, NOT_LIVE).data;
  const samples = useSamples(history?.samples, node.name);
  const [span, setSpan] = useState(300);
  const [gauge, setGauge] = useState("Load");
  const times = samples.map(({ at }) => at);
  const series = (read: (usage: Sample["usage"]) => number | null | undefined) => ({
    span,
    times,
    used: samples.map(({ usage }) => read(usage) ?? null),
  });
  const of = (name: string) => ({
    booked: node.booked[name] ?? 0,
    total: node.capacity[name] ?? 0,
  });

  function ofCard(card: Card) {
    const sum = (field: "thousandths" | "memoryMib") =>
      sharesOf(node, card).reduce((total, { share }) => total + share[field], 0);
    return gauge === "Load"
      ? {
          show: (load: number) => percent(load / 100),
          booked: Math.min(100, sum("thousandths") / 10),
          total: 100,
          ...series((usage) => usage.cards?.[card.id]?.load_percent),
        }
      : {
          show: mib,
          booked: Math.min(card.memoryMib, sum("memoryMib")),
          total: card.memoryMib,
          ...series((usage) => usage.cards?.[card.id]?.memory_mib),
        };
  }

  const gpus = node.cards.filter(isGpu);
  const label = samples.at(-1)?.synthetic && <SyntheticTag />;
  return (
    <>
      <Panel
        title="Measured against booked"
        hint={samples.length === 0 ? "No measurement has arrived yet" : label}
        actions={
          <SegmentedControl aria-label="Period" data={SPANS} value={span} onChange={setSpan} />
        }
      >
        <SimpleGrid cols={COLUMNS}>
          <UsageChart
            title="CPU"
            show={mhz}
            {...of(CPU)}
            {...series((usage) => usage.cpu_mhz ?? 0)}
          />
          <UsageChart
            title="Memory"
            show={mib}
            {...of(MEMORY)}
            {...series((usage) => usage.memory_mib ?? 0)}
          />
        </SimpleGrid>
      </Panel>
      {gpus.length > 0 && (
        <Panel
          title="Each GPU"
          hint={label}
          actions={
            <SegmentedControl
              aria-label="Measure"
              data={["Load", "Memory"]}
              value={gauge}
              onChange={setGauge}
            />
          }
        >
          <SimpleGrid cols={COLUMNS}>
            {gpus.map((card) => (
              <UsageChart key={card.id} title={card.id} height={90} {...ofCard(card)} />
            ))}
          </SimpleGrid>
        </Panel>
      )}
    </>
  );
}
