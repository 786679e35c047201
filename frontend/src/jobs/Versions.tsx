import { Button, Group, NativeSelect } from "@mantine/core";
import { useInputState } from "@mantine/hooks";
import { useState } from "react";
import { api, type Schemas } from "../api/client";
import { useMay } from "../app/session";
import { FieldDiff } from "../plan/FieldDiff";
import { Panel } from "../ui/Page";
import { Loaded } from "../ui/states";
import { Tag } from "../ui/Tag";
import { Time } from "../ui/Time";
import { RevertDialog } from "./dialogs";
import { type Job, paramsOf } from "./key";
import { RolloutTag } from "./tags";
import { PAGED, usePage } from "./usePage";

const AGAINST = [
  { value: "previous", label: "Changes from the version before" },
  { value: "current", label: "Changes from there to the current version" },
];

export function Versions({ job }: { job: Job }) {
  const page = usePage("", 10);
  const { path, query } = paramsOf(job);
  const versions = api.useQuery(
    "get",
    "/api/jobs/{id}/-/versions",
    { params: { path, query: { ...query, ...page.query } } },
    PAGED,
  );
  const [against, setAgainst] = useInputState("previous");
  const [reverting, setReverting] = useState<number>();
  return (
    <Loaded query={versions} what="the versions">
      {({ items, total }) => (
        <>
          {total > 1 && (
            <Group justify="space-between">
              <NativeSelect
                aria-label="Show"
                data={AGAINST}
                value={against}
                onChange={setAgainst}
              />
              {page.pager(total)}
            </Group>
          )}
          {items.map((each) => (
            <Version
              key={each.version}
              job={job}
              of={each}
              toCurrent={against === "current"}
              onRevert={() => setReverting(each.version)}
            />
          ))}
          {reverting !== undefined && (
            <RevertDialog job={job} version={reverting} onClose={() => setReverting(undefined)} />
          )}
        </>
      )}
    </Loaded>
  );
}

interface Props {
  job: Job;
  of: Schemas["VersionSummary"];
  toCurrent: boolean;
  onRevert(): void;
}

function Version({ job, of, toCurrent, onRevert }: Props) {
  const { version, current, stable, rollout, submitted_by, created_at, note } = of;
  const { path, query } = paramsOf(job);
  const since = api.useQuery(
    "get",
    "/api/jobs/{id}/-/diff",
    { params: { path, query: { ...query, old: version, new: job.version } } },
    { enabled: toCurrent },
  );
  // The first version adds every field, which the source shows better.
  const diff = (toCurrent ? since.data?.diff : version > 0 && of.diff) || [];
  const hint = (
    <Group component="span" gap={6}>
      {current && <Tag tone="accent">Current</Tag>}
      {stable && <Tag tone="good">Stable</Tag>}
      {rollout && rollout.status !== "successful" && <RolloutTag rollout={rollout} />}
      <span>
        by {submitted_by}, <Time at={created_at} />
        {note && `: ${note}`}
      </span>
    </Group>
  );
  const revert = useMay("operator") && !current && (
    <Button variant="default" onClick={onRevert}>
      Revert to this
    </Button>
  );
  return (
    <Panel title={`Version ${version}`} hint={hint} actions={revert} flush>
      <FieldDiff diff={diff} />
    </Panel>
  );
}
