import { Stack } from "@mantine/core";
import type { Schemas } from "../api/client";
import type { Preview } from "../api/usePreview";
import { Callout } from "../ui/Callout";
import { count } from "../ui/format";
import { Hint } from "../ui/Page";
import { Refusal } from "../ui/states";
import { Part, PlanCounts, PlanView } from "./PlanView";
import styles from "./plan.module.css";

const MOST_JOBS = 30;

type DryRun = Preview<Schemas["EffectReply"]>;

/** Whether the dry run of a change to the cluster has answered, and found nothing against it. */
export const allows = ({ data, error, current }: DryRun) =>
  current && !error && data?.conflicts.length === 0;

/** What a change to nodes or resources would do, as its dry run reports it. */
export function Effect({
  preview: { data, error, current },
  none,
}: {
  preview: DryRun;
  none: string;
}) {
  if (error) return <Refusal error={error} />;
  if (!data || (!current && data.plans.length + data.conflicts.length === 0))
    return <Hint>Working out the effect…</Hint>;
  if (data.conflicts.length > 0) {
    return <Callout tone="bad" title="This would be refused" lines={data.conflicts} />;
  }
  if (data.plans.length === 0) return <Callout tone="good">{none}</Callout>;
  return <PlanList plans={data.plans} />;
}

/** One folded plan for each job. Those that leave work without a place come first, unfolded. */
export function PlanList({ plans }: { plans: readonly Schemas["Plan"][] }) {
  const ordered = plans.toSorted((a, b) => b.unplaced.length - a.unplaced.length);
  return (
    <Stack gap={6} role="group" aria-label="Effect on jobs">
      {ordered.slice(0, MOST_JOBS).map((plan) => (
        <Part
          key={`${plan.namespace} ${plan.job}`}
          title={plan.job}
          hint={<PlanCounts plan={plan} />}
          closed={plan.unplaced.length === 0}
        >
          <div className={styles.inset}>
            <PlanView plan={plan} withoutCounts />
          </div>
        </Part>
      ))}
      {plans.length > MOST_JOBS && <Hint>And {count(plans.length - MOST_JOBS, "more job")}.</Hint>}
    </Stack>
  );
}
