import { Button } from "@mantine/core";
import { Columns3 } from "lucide-react";
import { useMemo, useState } from "react";
import { http, type Schemas } from "../../api/client";
import { usePreview } from "../../api/usePreview";
import { NodeLink } from "../../app/links";
import type { Cluster } from "../../live/cluster";
import { useUsage } from "../../live/live";
import type { ClusterNode } from "../../live/model";
import { NodeMeters } from "../../live/NodeMeters";
import { withPlans } from "../../map/overlay";
import { NodeAside } from "../../plan/NodeAside";
import { PlanMap } from "../../plan/PlanMap";
import { WhyNode } from "../../plan/WhyNode";
import { Hint } from "../../ui/Page";
import { Refusal } from "../../ui/states";
import type { Draft } from "../draft";
import { Comparison } from "./Comparison";

interface Props {
  cluster: Cluster;
  /** The draft that `shown` was made from, which the server is thus known to accept. */
  planned?: Draft;
  shown?: Schemas["PlanReply"];
  selected: string;
  onSelect(name: string): void;
  onUse(algorithm: Schemas["Algorithm"]): void;
}

/** The plan on the map, and on request under each algorithm. */
export function Placements({ cluster, planned, shown, selected, onSelect, onUse }: Props) {
  const { nodes, units, byName } = cluster;
  const [comparing, setComparing] = useState(false);
  const { plan, forecast } = shown ?? {};
  const sides = useMemo(() => {
    const plans = plan ? [plan] : [];
    return {
      Before: () => withPlans(nodes, plans, "before"),
      After: () => withPlans(nodes, plans, "after"),
      ...(forecast && { Forecast: () => withPlans(nodes, [forecast], "after") }),
    };
  }, [nodes, plan, forecast]);

  if (comparing) {
    return (
      <Comparison
        cluster={cluster}
        planned={planned}
        plan={plan}
        onUse={onUse}
        onClose={() => setComparing(false)}
      />
    );
  }
  const node = byName.get(selected);
  const compare = (
    <Button
      variant="default"
      leftSection={<Columns3 size={13} />}
      onClick={() => setComparing(true)}
    >
      Compare algorithms
    </Button>
  );
  return (
    <PlanMap sides={sides} units={units} selected={selected} onSelect={onSelect} actions={compare}>
      {node && (
        <NodeAside title={<NodeLink name={node.name} />} onClose={() => onSelect("")}>
          <Why key={node.name} node={node} planned={planned} plan={plan} />
          <div>
            <h3>Booked now</h3>
            <Meters node={node} units={units} />
          </div>
        </NodeAside>
      )}
    </PlanMap>
  );
}

function Meters(props: { node: ClusterNode; units: Cluster["units"] }) {
  return <NodeMeters {...props} usage={useUsage()} />;
}

function Why({
  node,
  planned,
  plan,
}: {
  node: ClusterNode;
  planned?: Draft;
  plan?: Schemas["Plan"];
}) {
  const { data, error } = usePreview(
    "why",
    planned && { ...planned, node: node.name },
    (body, signal) => http.POST("/api/why", { body, signal }),
  );
  if (!planned) return <Hint>There is no plan to explain yet.</Hint>;
  if (error) return <Refusal error={error} />;
  return data ? <WhyNode verdicts={data.groups} plan={plan} /> : <Hint>Judging it…</Hint>;
}
