import { Checkbox, NativeSelect, Text } from "@mantine/core";
import { useInputState } from "@mantine/hooks";
import { api, http } from "../api/client";
import { usePreview } from "../api/usePreview";
import { allows, Effect } from "../plan/Effect";
import { FormDialog } from "../ui/FormDialog";
import { count, some } from "../ui/format";
import { toast } from "../ui/toast";

interface Props {
  nodes: string[];
  onClose(): void;
}

export const nodesInTitle = (nodes: string[]) =>
  nodes.length === 1 ? some(nodes) : count(nodes.length, "node");

const DEADLINES = [
  { value: "600", label: "10 minutes" },
  { value: "3600", label: "1 hour" },
  { value: "86400", label: "1 day" },
  { value: "none", label: "None: wait for as long as it takes" },
  { value: "0", label: "Now: stop everything at once" },
];

export function DrainDialog({ nodes, onClose }: Props) {
  const [deadline, setDeadline] = useInputState("3600");
  const [keepSystemJobs, setKeepSystemJobs] = useInputState(false);
  const request = {
    nodes,
    deadline_s: deadline === "none" ? null : Number(deadline),
    keep_system_jobs: keepSystemJobs,
  };
  const preview = usePreview("drain", { ...request, dry_run: true }, (body, signal) =>
    http.POST("/api/fleet/drain", { body, signal }),
  );
  const drain = api.useMutation("post", "/api/fleet/drain", {
    onSuccess() {
      toast(`Draining ${some(nodes)}.`);
      onClose();
    },
  });
  return (
    <FormDialog
      title={`Drain ${nodesInTitle(nodes)}`}
      action="Start draining"
      size={760}
      danger
      mutation={drain}
      disabled={!allows(preview)}
      onSubmit={() => drain.mutate({ body: request })}
      onClose={onClose}
    >
      <NativeSelect
        label="Deadline"
        description="Work moves under each job's migrate limits. What is left at the deadline is stopped."
        data={DEADLINES}
        value={deadline}
        onChange={setDeadline}
      />
      <Checkbox
        label="Keep system jobs running"
        checked={keepSystemJobs}
        onChange={setKeepSystemJobs}
      />
      <Text size="sm" fw={600}>
        Forecast
      </Text>
      <Effect preview={preview} none="Nothing needs to move." />
    </FormDialog>
  );
}

export function RemoveDialog({ nodes, onClose, onRemoved }: Props & { onRemoved(): void }) {
  const [force, setForce] = useInputState(false);
  const remove = api.useMutation("post", "/api/fleet/remove", {
    onSuccess() {
      toast(`Removed ${some(nodes)}.`);
      onClose();
      onRemoved();
    },
  });
  const request =
    remove.isPending || remove.isSuccess ? undefined : { nodes, force, dry_run: true };
  const preview = usePreview("remove nodes", request, (body, signal) =>
    http.POST("/api/fleet/remove", { body, signal }),
  );
  return (
    <FormDialog
      title={`Remove ${nodesInTitle(nodes)}`}
      action="Remove"
      size={760}
      danger
      mutation={remove}
      disabled={!allows(preview)}
      onSubmit={() => remove.mutate({ body: { nodes, force } })}
      onClose={onClose}
    >
      <Text size="sm">
        Its edits and its agent's token go with it. Drain it first if it runs work.
      </Text>
      <Checkbox
        label="Release what lost or simulated nodes still hold"
        checked={force}
        onChange={setForce}
      />
      <Effect preview={preview} none="No job is affected." />
    </FormDialog>
  );
}

export function ReleaseDialog({ name, onClose }: { name: string; onClose(): void }) {
  const release = api.useMutation("post", "/api/nodes/{name}/release", {
    onSuccess({ released }) {
      toast(`Released what ${count(released, "allocation")} held.`);
      onClose();
    },
  });
  return (
    <FormDialog
      title={`Release what ${name} holds`}
      action="Release"
      danger
      mutation={release}
      onSubmit={() => release.mutate({ params: { path: { name } } })}
      onClose={onClose}
    >
      <Text size="sm">
        Do this only if you know that the machine is off. If its tasks still run, a licence or an
        address could be in use twice.
      </Text>
    </FormDialog>
  );
}
