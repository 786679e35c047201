import { Button, Group, Progress, Stack, Text } from "@mantine/core";
import { useState } from "react";
import { api, type Schemas } from "../api/client";
import { useMay } from "../app/session";
import { Callout } from "../ui/Callout";
import { count, number } from "../ui/format";
import { Hint, Panel } from "../ui/Page";
import { Time } from "../ui/Time";
import { toastFailure } from "../ui/toast";
import { FailDialog, PromoteDialog } from "./dialogs";
import { type Job, paramsOf } from "./key";
import { RolloutTag } from "./tags";

interface Props {
  job: Job;
  rollout: Schemas["Rollout"];
}

export function Rollout({ job, rollout }: Props) {
  const { status, message, deadline, awaits_promotion } = rollout;
  const groups = api.useQuery("get", "/api/jobs/{id}/-/rollout", { params: paramsOf(job) }).data
    ?.groups;
  const steers = useMay("operator") && status !== "failed";
  return (
    <Panel
      title={`Rollout of version ${job.version}`}
      hint={<RolloutTag rollout={rollout} />}
      actions={steers && <Controls job={job} rollout={rollout} />}
    >
      <Stack gap={10}>
        {message && <Callout tone={status === "failed" ? "bad" : "neutral"}>{message}</Callout>}
        {groups?.map((group) => (
          <GroupProgress key={group.name} group={group} />
        ))}
        {awaits_promotion && (
          <Hint>The canaries are healthy. The rest is replaced once they are promoted.</Hint>
        )}
        {deadline && (
          <Hint>
            It fails <Time at={deadline} />, unless another instance is healthy by then.
          </Hint>
        )}
      </Stack>
    </Panel>
  );
}

function GroupProgress({ group }: { group: Schemas["RolloutGroup"] }) {
  const { name, desired, current, healthy, canaries, outdated } = group;
  const parts = [
    `${number(healthy)} of ${number(desired)} healthy`,
    current > healthy && `${number(current - healthy)} starting`,
    canaries > 0 && count(canaries, "canary", "canaries"),
    outdated > 0 && `${number(outdated)} outdated`,
  ];
  return (
    <div>
      <Group justify="space-between" mb={4} gap={4}>
        <Text span size="sm" fw={500}>
          {name}
        </Text>
        <Hint>{parts.filter(Boolean).join(" · ")}</Hint>
      </Group>
      <Progress
        aria-label={`Healthy instances of ${name}`}
        value={(100 * healthy) / (desired || 1)}
      />
    </div>
  );
}

function Controls({ job, rollout }: Props) {
  const [dialog, setDialog] = useState<"promote" | "fail">();
  const pause = api.useMutation("post", "/api/jobs/{id}/-/pause", { onError: toastFailure });
  const paused = rollout.status === "paused";
  const shared = { job, onClose: () => setDialog(undefined) };
  return (
    <>
      <Button
        variant="default"
        loading={pause.isPending}
        onClick={() => pause.mutate({ params: paramsOf(job), body: { paused: !paused } })}
      >
        {paused ? "Resume" : "Pause"}
      </Button>
      <Button variant="default" onClick={() => setDialog("fail")}>
        Fail
      </Button>
      {rollout.awaits_promotion && <Button onClick={() => setDialog("promote")}>Promote</Button>}
      {dialog === "promote" && <PromoteDialog {...shared} />}
      {dialog === "fail" && <FailDialog {...shared} />}
    </>
  );
}
