import { UnstyledButton } from "@mantine/core";
import { memo } from "react";
import type { ClusterNode } from "../live/model";
import { jobColour } from "../theme/jobColour";
import type { Colouring, Emphasis } from "./colouring";
import styles from "./map.module.css";

const MOST_JOBS = 20;
const HEAT = ["under 20%", "20–40%", "40–60%", "60–80%", "over 80%"];

export function Swatch({ colour }: { colour: string }) {
  return <span className={styles.swatch} style={{ background: colour }} />;
}

interface Props {
  nodes: readonly ClusterNode[];
  colouring: Colouring;
  emphasis?: Emphasis;
  /** Whether to explain the line under a card's bars. */
  measured: boolean;
  onPickJob(family: string): void;
}

export const Legend = memo(function Legend({
  nodes,
  colouring,
  emphasis,
  measured,
  onPickJob,
}: Props) {
  return (
    <div className={styles.legend}>
      {measured && (
        <span>
          <span className={styles.measured} />
          measured use
        </span>
      )}
      {colouring.by === "job"
        ? largestJobs(nodes, emphasis).map((family) => (
            <UnstyledButton
              key={family}
              title="Show only this job"
              onClick={() => onPickJob(family)}
            >
              <Swatch colour={jobColour(family)} />
              {family}
            </UnstyledButton>
          ))
        : HEAT.map((range, step) => (
            <span key={range}>
              <Swatch colour={`var(--heat-${step})`} />
              {range}
            </span>
          ))}
      {colouring.by !== "job" && <span>╱ takes no work</span>}
      {colouring.by !== "job" && <span>╳ lost</span>}
    </div>
  );
});

function largestJobs(nodes: readonly ClusterNode[], emphasis: Emphasis = () => true): string[] {
  const sizes = new Map<string, number>();
  for (const { allocations } of nodes) {
    for (const { family } of allocations.filter(emphasis))
      sizes.set(family, (sizes.get(family) ?? 0) + 1);
  }
  return [...sizes]
    .sort(([, a], [, b]) => b - a)
    .slice(0, MOST_JOBS)
    .map(([family]) => family);
}
