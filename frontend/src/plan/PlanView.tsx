import { Group, Stack } from "@mantine/core";
import { ArrowRightLeft, Clock, Equal, Minus, Pencil, Plus, TriangleAlert } from "lucide-react";
import type { ReactNode } from "react";
import type { Schemas } from "../api/client";
import { Callout } from "../ui/Callout";
import { briefIds, count, number } from "../ui/format";
import { Hint } from "../ui/Page";
import { Tag } from "../ui/Tag";
import { FieldDiff } from "./FieldDiff";
import { Placements, Stops } from "./instances";
import styles from "./plan.module.css";
import { UnplacedView } from "./UnplacedView";

type Plan = Schemas["Plan"];

interface Props {
  plan: Plan;
  diff?: readonly Schemas["FieldChange"][];
  /** Where a rollout ends, when `plan` is only its first step. */
  forecast?: Plan | null;
  withoutCounts?: boolean;
  /** Without it, node names link to their pages. */
  onSelectNode?(name: string): void;
}

/** Everything that a plan says, with what needs attention first. */
export function PlanView({ plan, diff = [], forecast, withoutCounts, onSelectNode }: Props) {
  const restarts = diff.filter((change) => change.restarts).length;
  return (
    <Stack gap="sm">
      {!withoutCounts && <PlanCounts plan={plan} />}
      {plan.unplaced.map((unplaced) => (
        <UnplacedView key={unplaced.group} unplaced={unplaced} onSelectNode={onSelectNode} />
      ))}
      {plan.notices.length > 0 && <Callout lines={plan.notices.map(briefIds)} />}
      {diff.length > 0 && (
        <Part
          title="Changes"
          hint={count(diff.length, "field") + (restarts ? `, ${restarts} forcing a restart` : "")}
          closed={diff.every(({ kind }) => kind === "added") && diff.length > 8}
        >
          <FieldDiff diff={diff} />
        </Part>
      )}
      {plan.preempted.length > 0 && (
        <Part title="Preempted" hint="Work of lower priority that is stopped to make room">
          <Stops label="Preempted" stops={plan.preempted} onSelectNode={onSelectNode} />
        </Part>
      )}
      {plan.placed.length > 0 && (
        <Part title="Placements" hint="Lower scores rank first">
          <Placements placed={plan.placed} onSelectNode={onSelectNode} />
        </Part>
      )}
      {plan.stopped.length > 0 && (
        <Part title="Stops">
          <Stops label="Stops" stops={plan.stopped} onSelectNode={onSelectNode} />
        </Part>
      )}
      {forecast && (
        <Part
          title="Forecast"
          hint="Where the rollout should end. Only the step above is binding."
          closed={forecast.unplaced.length === 0}
        >
          <div className={styles.inset}>
            <PlanView plan={{ ...forecast, notices: [] }} onSelectNode={onSelectNode} />
          </div>
        </Part>
      )}
    </Stack>
  );
}

export function PlanCounts({ plan }: { plan: Plan }) {
  const unplaced = plan.unplaced.reduce((sum, each) => sum + each.count, 0);
  const counts = (
    [
      [plan.placed.length, "to place", "good", Plus],
      [plan.updated.length, "to update in place", "accent", Pencil],
      [plan.stopped.length, "to stop", "bad", Minus],
      [plan.preempted.length, "to preempt", "bad", ArrowRightLeft],
      [unplaced, "without a place", "warn", TriangleAlert],
      [plan.deferred, "in later steps", "neutral", Clock],
      [plan.unchanged, "unchanged", "neutral", Equal],
    ] as const
  ).filter(([amount]) => amount > 0);
  return (
    <Group component="span" gap={6}>
      {counts.map(([amount, what, tone, icon]) => (
        <Tag key={what} tone={tone} icon={icon}>
          {number(amount)} {what}
        </Tag>
      ))}
      {counts.length === 0 && <Tag icon={Equal}>Nothing to place or stop</Tag>}
    </Group>
  );
}

interface PartProps {
  title: string;
  hint?: ReactNode;
  closed?: boolean;
  children: ReactNode;
}

/** A titled part that folds away. */
export function Part({ title, hint, closed, children }: PartProps) {
  return (
    <details className={styles.part} open={!closed}>
      <summary>
        <strong>{title}</strong>
        <Hint>{hint}</Hint>
      </summary>
      {children}
    </details>
  );
}
