import { Checkbox, Group, NativeSelect, Text } from "@mantine/core";
import { useInputState } from "@mantine/hooks";
import { useState } from "react";
import { useNavigate } from "react-router";
import { api, http } from "../api/client";
import { usePreview } from "../api/usePreview";
import { PlanView } from "../plan/PlanView";
import { Field } from "../ui/Field";
import { FormDialog } from "../ui/FormDialog";
import { toast } from "../ui/toast";
import { ChangeDialog } from "./ChangeDialog";
import { type Job, paramsOf } from "./key";

export interface DialogProps {
  job: Job;
  onClose(): void;
}

export function StopDialog({ job, onClose }: DialogProps) {
  const [purge, setPurge] = useInputState(job.stopped);
  const navigate = useNavigate();
  const verb = job.stopped ? "Purge" : "Stop";
  return (
    <ChangeDialog
      title={`${verb} ${job.id}`}
      action={`${verb} the job`}
      done={`${purge ? "Purged" : "Stopped"} ${job.id}.`}
      danger
      change={{ purge }}
      send={(body, signal) =>
        http.POST("/api/jobs/{id}/-/stop", { params: paramsOf(job), body, signal })
      }
      onClose={onClose}
      onDone={() => purge && navigate("/jobs", { flushSync: true })}
    >
      <Checkbox
        label="Delete its versions and history too, once its work has ended"
        checked={purge}
        disabled={job.stopped}
        onChange={setPurge}
      />
    </ChangeDialog>
  );
}

export function ScaleDialog({ job, onClose }: DialogProps) {
  const [group, setGroup] = useInputState(job.groups[0]?.name ?? "");
  const [counts, setCounts] = useState(
    () => new Map(job.groups.map(({ name, count }) => [name, String(count)])),
  );
  const typed = counts.get(group) ?? "";
  const isCount = /^\s*\d+\s*$/.test(typed);
  return (
    <ChangeDialog
      title={`Scale ${job.id}`}
      action="Scale"
      done={`Scaled ${group} to ${typed.trim()}.`}
      change={isCount ? { group, count: Number(typed) } : undefined}
      send={(body, signal) =>
        http.POST("/api/jobs/{id}/-/scale", { params: paramsOf(job), body, signal })
      }
      onClose={onClose}
    >
      <Group gap={8} align="start">
        <NativeSelect
          label="Group"
          data={job.groups.map(({ name }) => name)}
          value={group}
          onChange={setGroup}
        />
        <Field
          label="Count"
          inputMode="numeric"
          data-autofocus
          error={!isCount && "Give a whole number."}
          value={typed}
          onChange={(text) => setCounts(new Map(counts).set(group, text))}
        />
      </Group>
    </ChangeDialog>
  );
}

export function RevertDialog({ job, version, onClose }: DialogProps & { version: number }) {
  return (
    <ChangeDialog
      title={`Revert ${job.id} to version ${version}`}
      action="Revert"
      done={`Submitted version ${version} of ${job.id} again.`}
      change={{ version }}
      send={(body, signal) =>
        http.POST("/api/jobs/{id}/-/revert", { params: paramsOf(job), body, signal })
      }
      onClose={onClose}
    />
  );
}

export function PromoteDialog({ job, onClose }: DialogProps) {
  return (
    <ChangeDialog
      title={`Promote the canaries of ${job.id}`}
      action="Promote"
      done={`Promoted version ${job.version} of ${job.id}.`}
      change={{}}
      send={(body, signal) =>
        http.POST("/api/jobs/{id}/-/promote", { params: paramsOf(job), body, signal })
      }
      onClose={onClose}
    />
  );
}

type Updated = { Update?: { AutoRevert?: boolean } };

/** The version that failing the rollout goes back to, if the job asks for that. */
function fallbackOf({ job, stable_version, version }: Job): number | undefined {
  const { Update, TaskGroups = [] } = job as Updated & { TaskGroups?: Updated[] };
  const reverts = TaskGroups.some((group) => group.Update?.AutoRevert ?? Update?.AutoRevert);
  return reverts && stable_version !== null && stable_version !== version
    ? stable_version
    : undefined;
}

export function FailDialog({ job, onClose }: DialogProps) {
  const params = paramsOf(job);
  const version = fallbackOf(job);
  const fail = api.useMutation("post", "/api/jobs/{id}/-/fail", {
    onSuccess() {
      toast(`Gave up the rollout of ${job.id}.`);
      onClose();
    },
  });
  const request = version === undefined ? undefined : { version, dry_run: true };
  const { data } = usePreview(`fail ${job.id}`, request, (body, signal) =>
    http.POST("/api/jobs/{id}/-/revert", { params, body, signal }),
  );
  return (
    <FormDialog
      title={`Fail the rollout of ${job.id}`}
      action="Fail the rollout"
      danger
      size={request ? 820 : undefined}
      mutation={fail}
      onSubmit={() => fail.mutate({ params })}
      onClose={onClose}
    >
      <Text size="sm">
        {request
          ? `The job has auto_revert, so it goes back to version ${version}. This is a forecast of that:`
          : "No more instances are replaced. What runs now goes on running until you revert or update the job."}
      </Text>
      {data?.type === "plan" && <PlanView {...data} />}
    </FormDialog>
  );
}
