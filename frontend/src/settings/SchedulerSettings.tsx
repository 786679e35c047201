import {
  Autocomplete,
  Button,
  Fieldset,
  Group,
  NativeSelect,
  Radio,
  Stack,
  Switch,
} from "@mantine/core";
import { useMemo, useState } from "react";
import { api, refreshQueries, type Schemas } from "../api/client";
import { useMay } from "../app/session";
import { useCluster } from "../live/live";
import { Callout } from "../ui/Callout";
import { Changes } from "../ui/Changes";
import { differences } from "../ui/differences";
import { EditableList, type Keyed } from "../ui/EditableList";
import { EditedMeanwhile } from "../ui/EditedMeanwhile";
import { byName } from "../ui/format";
import { Hint, Panel } from "../ui/Page";
import { repetitionIn } from "../ui/pairs";
import { Loaded, Refusal } from "../ui/states";
import { toast } from "../ui/toast";
import { ALGORITHMS, draftOf, type Override, type SchedulerDraft, specOf } from "./scheduler";

type Algorithm = Schemas["Algorithm"];

export function SchedulerSettings() {
  const query = api.useQuery("get", "/api/cluster");
  return (
    <Loaded query={query} what="the scheduler's settings">
      {(cluster) => <SchedulerForm cluster={cluster} />}
    </Loaded>
  );
}

function SchedulerForm({ cluster: { scheduler, version } }: { cluster: Schemas["ClusterReply"] }) {
  const isAdmin = useMay("admin");
  const nodes = useCluster()?.nodes ?? [];
  const saved = useMemo(() => draftOf(scheduler), [scheduler]);
  // Until something is edited, the form follows the server.
  const [edit, setEdit] = useState<{ seen: typeof scheduler; draft: SchedulerDraft }>();
  const draft = edit?.draft ?? saved;
  const change = (part: Partial<SchedulerDraft>) =>
    setEdit({ seen: edit?.seen ?? scheduler, draft: { ...draft, ...part } });
  const save = api.useMutation("put", "/api/cluster/scheduler", {
    onError: refreshQueries,
    async onSuccess() {
      await refreshQueries();
      setEdit(undefined);
      toast("Saved the scheduler's settings.");
    },
  });
  const theirs = edit && !save.isPending ? differences(edit.seen, scheduler) : [];
  const mistake = repetitionIn(draft.pools, draft.classes);

  return (
    <form
      onSubmit={(event) => {
        event.preventDefault();
        save.mutate({ body: { scheduler: specOf(draft), version } });
      }}
    >
      <Fieldset variant="unstyled" disabled={!isAdmin} maw={820} miw={0}>
        <Stack gap={12}>
          <Panel
            title="Whole cluster"
            hint="It applies to new placements. Running work stays where it is."
          >
            <Radio.Group
              aria-label="Algorithm"
              value={draft.algorithm}
              onChange={(algorithm) => change({ algorithm: algorithm as Algorithm })}
            >
              <Stack gap="sm">
                {Object.entries(ALGORITHMS).map(([value, { label, picks }]) => (
                  <Radio key={value} value={value} label={label} description={picks} />
                ))}
              </Stack>
            </Radio.Group>
            <Switch
              mt="lg"
              size="sm"
              label="Preemption"
              description="A job with no room may stop work of lower priority. Its plan names the victims."
              checked={draft.preemption}
              onChange={(event) => change({ preemption: event.currentTarget.checked })}
            />
          </Panel>
          <Panel title="Pools" hint="The narrowest setting wins">
            <Overrides
              noun="pool"
              known={nodes.map(({ pool }) => pool)}
              rows={draft.pools}
              onChange={(pools) => change({ pools })}
            />
          </Panel>
          <Panel title="Node classes">
            <Overrides
              noun="class"
              known={nodes.map(({ nodeClass }) => nodeClass)}
              rows={draft.classes}
              onChange={(classes) => change({ classes })}
            />
          </Panel>
          {theirs.length > 0 && (
            <EditedMeanwhile
              what="The settings"
              accept="Keep mine in their place"
              onAccept={() => setEdit({ seen: scheduler, draft })}
            >
              <Changes changes={theirs} />
            </EditedMeanwhile>
          )}
          {mistake && <Callout tone="bad">{mistake}</Callout>}
          <Refusal error={edit && save.error} />
          {isAdmin ? (
            <Group gap="xs">
              <Button
                type="submit"
                loading={save.isPending}
                disabled={!edit || !!mistake || theirs.length > 0}
              >
                Save
              </Button>
              <Button variant="default" disabled={!edit} onClick={() => setEdit(undefined)}>
                Discard my changes
              </Button>
            </Group>
          ) : (
            <Hint>Only an admin can change these.</Hint>
          )}
        </Stack>
      </Fieldset>
    </form>
  );
}

const ALGORITHM_CHOICES = [
  { value: "", label: "Inherit the algorithm" },
  ...Object.entries(ALGORITHMS).map(([value, { label }]) => ({ value, label })),
];
const PREEMPTION_CHOICES = [
  { value: "null", label: "Inherit preemption" },
  { value: "true", label: "Preemption on" },
  { value: "false", label: "Preemption off" },
];

interface OverridesProps {
  noun: string;
  known: string[];
  rows: Keyed<Override>[];
  onChange(rows: Keyed<Override>[]): void;
}

function Overrides({ known, ...list }: OverridesProps) {
  const names = [...new Set(known)].filter(Boolean).sort(byName);
  return (
    <EditableList<Override>
      {...list}
      blank={{ name: "", algorithm: null, preemption: null }}
      nameOf={({ name }) => name}
    >
      {(row, change) => (
        <>
          <Autocomplete
            aria-label="Name"
            placeholder={list.noun}
            required
            flex="1 1 140px"
            data={names}
            value={row.name}
            onChange={(name) => change({ name })}
          />
          <NativeSelect
            aria-label="Algorithm"
            flex="1 1 140px"
            data={ALGORITHM_CHOICES}
            value={row.algorithm ?? ""}
            onChange={(event) =>
              change({ algorithm: (event.currentTarget.value as Algorithm) || null })
            }
          />
          <NativeSelect
            aria-label="Preemption"
            flex="1 1 140px"
            data={PREEMPTION_CHOICES}
            value={String(row.preemption)}
            onChange={(event) => change({ preemption: JSON.parse(event.currentTarget.value) })}
          />
        </>
      )}
    </EditableList>
  );
}
