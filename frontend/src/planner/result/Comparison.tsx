import { Button } from "@mantine/core";
import { Check } from "lucide-react";
import { useMemo } from "react";
import { http, type Schemas } from "../../api/client";
import { usePreview } from "../../api/usePreview";
import type { Cluster } from "../../live/cluster";
import { ClusterMap } from "../../map/ClusterMap";
import map from "../../map/map.module.css";
import { isChanged, withPlans } from "../../map/overlay";
import { MOST_NODES_IN_FULL } from "../../plan/PlanMap";
import { ALGORITHMS } from "../../settings/scheduler";
import { count, number } from "../../ui/format";
import { Hint } from "../../ui/Page";
import { Refusal } from "../../ui/states";
import { Tag } from "../../ui/Tag";
import type { Draft } from "../draft";
import styles from "../planner.module.css";

type Algorithm = Schemas["Algorithm"];

interface Props {
  cluster: Cluster;
  planned?: Draft;
  plan?: Schemas["Plan"];
  onUse(algorithm: Algorithm): void;
  onClose(): void;
}

/** The same job under each algorithm, side by side. */
export function Comparison(props: Props) {
  return (
    <>
      <div className={map.toolbar}>
        <Hint>The same job under each algorithm. Choosing one writes it into the job.</Hint>
        <Button variant="default" ml="auto" onClick={props.onClose}>
          Back to the map
        </Button>
      </div>
      <div className={styles.compare}>
        {(Object.keys(ALGORITHMS) as Algorithm[]).map((algorithm) => (
          <Trial key={algorithm} {...props} algorithm={algorithm} />
        ))}
      </div>
    </>
  );
}

function Trial({ cluster, planned, plan, algorithm, onUse }: Props & { algorithm: Algorithm }) {
  const { data, error } = usePreview(
    "algorithm",
    planned && { ...planned, algorithm },
    (body, signal) => http.POST("/api/draft", { body, signal }),
  );
  const trial = planned && (data?.preview?.forecast ?? data?.preview?.plan);
  const nodes = useMemo(() => {
    const all = withPlans(cluster.nodes, trial ? [trial] : [], "after");
    return all.length > MOST_NODES_IN_FULL ? all.filter(({ change }) => change) : all;
  }, [cluster.nodes, trial]);
  const { label, picks } = ALGORITHMS[algorithm];
  const inUse = plan?.placed[0] && plan.placed.every((each) => each.algorithm === algorithm);
  return (
    <section aria-label={label}>
      <header>
        <h3 title={picks}>{label}</h3>
        {inUse ? (
          <Tag tone="accent" icon={Check}>
            In use
          </Tag>
        ) : (
          <Button
            variant="default"
            size="compact-xs"
            h={20}
            disabled={!trial}
            onClick={() => onUse(algorithm)}
          >
            Use this
          </Button>
        )}
        <Hint>{trial ? figuresOf(trial) : planned && !data ? "Planning…" : "No plan yet"}</Hint>
      </header>
      <Refusal error={error} />
      <ClusterMap nodes={nodes} units={cluster.units} emphasis={isChanged} />
    </section>
  );
}

function figuresOf({ placed, unplaced }: Schemas["Plan"]): string {
  const byNode = [...Map.groupBy(placed, ({ node }) => node).values()];
  const most = byNode.reduce((found, { length }) => Math.max(found, length), 0);
  const left = unplaced.reduce((sum, each) => sum + each.count, 0);
  const spread = `${number(placed.length)} on ${count(byNode.length, "node")}, at most ${number(most)} on one`;
  return (
    (placed.length ? spread : "Nothing to place") + (left ? `; ${number(left)} left over` : "")
  );
}
