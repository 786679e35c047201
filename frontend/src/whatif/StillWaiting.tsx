import { Group, Stack } from "@mantine/core";
import type { Schemas } from "../api/client";
import { JobLink } from "../app/links";
import { Part } from "../plan/PlanView";
import { VERDICTS } from "../plan/UnplacedView";
import { briefIds, count } from "../ui/format";
import { Hint } from "../ui/Page";

/** What has no place today, and would have none after the changes either. */
export function StillWaiting({ waiting, untried }: Schemas["WhatIfReply"]) {
  const rest = untried > 0 ? `. Not tried: ${count(untried, "job")} further back` : "";
  return (
    <Part title="Still waiting" hint={`In the order of the queue${rest}`}>
      <Stack component="ul" aria-label="Still waiting" gap={8} m={0} p="sm">
        {waiting.map((each) => (
          <Waiter key={`${each.namespace} ${each.job} ${each.group}`} {...each} />
        ))}
      </Stack>
    </Part>
  );
}

function Waiter(waiter: Schemas["StillWaiting"]) {
  return (
    <Stack component="li" gap={0}>
      <Group gap={8}>
        <JobLink {...waiter} />
        {count(waiter.count, "instance")} of {waiter.group} {VERDICTS[waiter.verdict].says}
      </Group>
      <Hint>{briefIds(waiter.reason)}</Hint>
    </Stack>
  );
}
