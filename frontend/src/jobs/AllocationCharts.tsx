import { SimpleGrid } from "@mantine/core";
import { api, NOT_LIVE, type Schemas } from "../api/client";
import { useCluster } from "../live/live";
import { CPU, MEMORY } from "../live/model";
import { type Sample, useSamples } from "../live/useSamples";
import { SyntheticTag } from "../nodes/SyntheticTag";
import { briefIds, mhz, mib } from "../ui/format";
import { Panel } from "../ui/Page";
import { UsageChart } from "../ui/UsageChart";

type Allocation = Schemas["AllocationDetail"];

const SPAN_S = 600;

export function AllocationCharts({ allocation }: { allocation: Allocation }) {
  const params = { path: { id: allocation.id } };
  const history = api.useQuery("get", "/api/allocations/{id}/usage", { params }, NOT_LIVE).data;
  const samples = useSamples(history?.samples, allocation.node, allocation.id);
  const onNode = useCluster()?.byName.get(allocation.node)?.allocations;
  const cards = onNode?.find(({ id }) => id === allocation.id)?.cards ?? [];
  if (samples.length === 0 && allocation.phase === "ended") return null;

  const series = (booked: number, read: (usage: Sample["usage"]) => number | null | undefined) => ({
    booked,
    total: booked * 1.25,
    span: SPAN_S,
    times: samples.map(({ at }) => at),
    used: samples.map(({ usage }) => read(usage) ?? null),
  });
  const { [CPU]: cpu = 0, [MEMORY]: memory = 0 } = allocation.amounts;
  const hint =
    samples.length === 0
      ? "No measurement has arrived yet"
      : samples[0]?.synthetic && <SyntheticTag />;
  return (
    <Panel title="Measured against booked" hint={hint}>
      <SimpleGrid cols={{ base: 1, xs: 2 }}>
        <UsageChart title="CPU" show={mhz} {...series(cpu, (usage) => usage.cpu_mhz ?? 0)} />
        <UsageChart
          title="Memory"
          show={mib}
          {...series(memory, (usage) => usage.memory_mib ?? 0)}
        />
        {cards
          .filter(({ memoryMib }) => memoryMib > 0)
          .map(({ card, memoryMib }) => (
            <UsageChart
              key={card}
              title={`Memory of ${briefIds(card)}`}
              height={90}
              show={mib}
              {...series(memoryMib, (usage) => usage.cards?.[card]?.memory_mib)}
            />
          ))}
      </SimpleGrid>
    </Panel>
  );
}
