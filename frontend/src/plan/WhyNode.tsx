import { Box, Stack } from "@mantine/core";
import type { Schemas } from "../api/client";
import { Callout } from "../ui/Callout";
import { Facts } from "../ui/Facts";
import { briefIds, count, number } from "../ui/format";
import { termsOf } from "./score";

interface Props {
  verdicts: readonly Schemas["NodeVerdict"][];
  /** The plan that the verdicts explain, if there is one. */
  plan?: Schemas["Plan"];
}

/** For each group, why a node was or was not chosen. */
export function WhyNode({ verdicts, plan }: Props) {
  return (
    <Stack gap={8}>
      {verdicts.map((verdict) => (
        <Verdict key={verdict.group} verdict={verdict} plan={plan} />
      ))}
    </Stack>
  );
}

function Verdict({ verdict, plan }: { verdict: Schemas["NodeVerdict"]; plan?: Schemas["Plan"] }) {
  const { group, node, reasons, rank, score } = verdict;
  const ofGroup = plan?.placed.filter((placement) => placement.group === group) ?? [];
  const here = ofGroup.filter((placement) => placement.node === node);
  if (here[0]) {
    return (
      <Callout tone="good" title={`Chosen for ${count(here.length, "instance")} of ${group}`}>
        Its {here[0].algorithm} score. Lower is better.
        <Terms score={here[0].score} />
      </Callout>
    );
  }
  if (reasons.length > 0) {
    return <Callout tone="warn" title={`Cannot take ${group}`} lines={reasons.map(briefIds)} />;
  }
  const title =
    ofGroup.length > 0 ? `Has room for ${group}, but others rank higher` : `Has room for ${group}`;
  return (
    <Callout title={title}>
      It is number {number(rank ?? 0)} among the nodes that fit. Lower is better.
      <Terms score={score} />
    </Callout>
  );
}

function Terms({ score }: { score: Record<string, number> }) {
  return (
    <Box mt={6} fz="xs">
      <Facts of={Object.fromEntries(termsOf(score))} />
    </Box>
  );
}
