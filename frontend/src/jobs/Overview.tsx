import { Select, Stack } from "@mantine/core";
import { useMemo, useState } from "react";
import { api } from "../api/client";
import { JobLink } from "../app/links";
import { useCluster } from "../live/live";
import { UnplacedView } from "../plan/UnplacedView";
import { WhyNode } from "../plan/WhyNode";
import { Callout } from "../ui/Callout";
import { Facts } from "../ui/Facts";
import { number } from "../ui/format";
import { Hint, Panel } from "../ui/Page";
import { Empty, Loaded } from "../ui/states";
import { Time } from "../ui/Time";
import { Allocations } from "./Allocations";
import { JobTable } from "./JobTable";
import styles from "./jobs.module.css";
import { isTemplate, type Job, paramsOf } from "./key";
import { Rollout } from "./Rollout";
import { Counts, needsWatching } from "./tags";
import { PAGED, usePage } from "./usePage";

export function Overview({ job }: { job: Job }) {
  const { error, unplaced, rollout, skipped_launch } = job;
  return (
    <div className={styles.columns}>
      <Stack gap={12}>
        {error && <Callout tone="bad" title="It could not be planned" lines={[error]} />}
        {skipped_launch && (
          <Callout tone="warn" title="A launch was skipped" lines={[skipped_launch]} />
        )}
        {needsWatching(rollout, job.version) && <Rollout job={job} rollout={rollout} />}
        {unplaced.map((each) => (
          <UnplacedView key={each.group} unplaced={each} />
        ))}
        {isTemplate(job) ? <Launches job={job} /> : <Allocations job={job} />}
      </Stack>
      <Stack gap={12}>
        <About job={job} />
        <Groups job={job} />
        {unplaced.length > 0 && <WhyNot job={job} />}
      </Stack>
    </div>
  );
}

function About({ job }: { job: Job }) {
  const { periodic, parameterized, namespace, parent, next_launch, stable_version } = job;
  const facts = {
    Type: job.type,
    Namespace: namespace,
    Pool: job.pool,
    Priority: job.priority,
    Version: job.version,
    "Stable version": stable_version !== job.version && stable_version,
    Submitted: <Time at={job.submitted_at} />,
    "Launched by": parent && <JobLink job={parent} namespace={namespace} />,
    Schedule: periodic && <code>{periodic.repeat || periodic.crons.join(", ")}</code>,
    "Time zone": periodic?.time_zone,
    "Next launch": periodic && (next_launch ? <Time at={next_launch} /> : "none"),
    "Required meta": parameterized?.meta_required.join(", "),
    "Optional meta": parameterized?.meta_optional.join(", "),
    Payload: parameterized?.payload,
  };
  return (
    <Panel title="About">
      <Facts of={facts} />
    </Panel>
  );
}

function Groups({ job }: { job: Job }) {
  return (
    <Panel title="Groups">
      <Stack gap={8}>
        {job.groups.map(({ name, count, counts, tasks }) => (
          <div key={name} style={{ overflowWrap: "anywhere" }}>
            <b>{name}</b> {!job.type.startsWith("sys") && <Hint>count {number(count)}</Hint>}
            <Facts
              of={{
                Tasks: tasks.join(", "),
                Instances: !isTemplate(job) && <Counts counts={counts} />,
              }}
            />
          </div>
        ))}
      </Stack>
    </Panel>
  );
}

function WhyNot({ job }: { job: Job }) {
  const nodes = useCluster()?.nodes;
  const names = useMemo(() => nodes?.map(({ name }) => name), [nodes]);
  const [node, setNode] = useState<string | null>(null);
  const { path, query } = paramsOf(job);
  const why = api.useQuery(
    "get",
    "/api/jobs/{id}/-/why",
    { params: { path, query: { ...query, node: node ?? "" } } },
    { enabled: node !== null },
  );
  return (
    <Panel title="Why not on this node?">
      <Stack gap={8}>
        <Select
          aria-label="Node"
          placeholder="Select a node"
          searchable
          limit={30}
          data={names}
          value={node}
          onChange={setNode}
        />
        {node && (
          <Loaded query={why} what="the verdict">
            {({ groups }) => <WhyNode verdicts={groups} />}
          </Loaded>
        )}
      </Stack>
    </Panel>
  );
}

function Launches({ job: { id, namespace } }: { job: Job }) {
  const page = usePage();
  const query = api.useQuery(
    "get",
    "/api/jobs",
    { params: { query: { parent: id, namespace, ...page.query } } },
    PAGED,
  );
  const total = query.data?.total;
  const empty = (
    <Empty title="It has not been launched yet">
      Each launch is a job of its own, listed here.
    </Empty>
  );
  return (
    <Panel title="Launches" hint={total ? number(total) : ""} actions={page.pager(total)} flush>
      <Loaded query={query} what="the launches">
        {({ items }) => <JobTable brief label="Launches" rows={items} empty={empty} />}
      </Loaded>
    </Panel>
  );
}
