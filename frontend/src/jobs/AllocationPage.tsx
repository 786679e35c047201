import { Button, Group, Stack } from "@mantine/core";
import { SearchX } from "lucide-react";
import { Link, useParams } from "react-router";
import { api, type Schemas } from "../api/client";
import { hasStatus } from "../api/errors";
import { AllocationLink, JobLink, jobPath, mapPath, NodeLink } from "../app/links";
import { useMay } from "../app/session";
import { labelOf } from "../live/resources";
import { Callout } from "../ui/Callout";
import { Facts } from "../ui/Facts";
import { count } from "../ui/format";
import { Hint, Page, Panel } from "../ui/Page";
import { PageTabs } from "../ui/PageTabs";
import { Empty, Loaded } from "../ui/states";
import { Tag } from "../ui/Tag";
import { Time } from "../ui/Time";
import { useUrlState } from "../ui/useUrlState";
import { AllocationCharts } from "./AllocationCharts";
import { EventList } from "./EventList";
import styles from "./jobs.module.css";
import { Logs } from "./Logs";
import { AllocationTags, StatusTag } from "./tags";

interface Props {
  allocation: Schemas["AllocationDetail"];
}

export function AllocationPage() {
  const id = Number(useParams().id);
  const query = api.useQuery("get", "/api/allocations/{id}", { params: { path: { id } } });
  const isGone = hasStatus(query.error, 404);
  if (query.data && !isGone) return <KnownAllocation key={id} allocation={query.data} />;
  return (
    <Page title="Allocation" parent={{ label: "Jobs", to: "/jobs" }}>
      {isGone ? (
        <Empty icon={SearchX} title="There is no such allocation">
          It may have been collected after it ended. <Link to="/jobs">See every job</Link>.
        </Empty>
      ) : (
        <Loaded query={query} what="the allocation">
          {() => null}
        </Loaded>
      )}
    </Page>
  );
}

function KnownAllocation({ allocation }: Props) {
  const { job, namespace, group, index, node, foreign } = allocation;
  const [tab, setTab] = useUrlState("tab", "overview");
  const readsLogs = useMay("operator") && !foreign;
  const tabs = [
    { value: "overview", label: "Overview", content: <Overview allocation={allocation} /> },
    readsLogs && { value: "logs", label: "Logs", content: <Logs allocation={allocation} /> },
  ];
  return (
    <Page
      title={`${group}[${index}]`}
      parent={{ label: job, to: foreign ? "/jobs" : jobPath(job, namespace) }}
      beside={<AllocationTags allocation={allocation} />}
      actions={
        <Button variant="default" component={Link} to={mapPath({ node })}>
          Show on the map
        </Button>
      }
    >
      <PageTabs tabs={tabs} value={tab} onChange={setTab} />
    </Page>
  );
}

function Overview({ allocation }: Props) {
  const { id, status, message, stop_reason, foreign } = allocation;
  const events = api.useQuery("get", "/api/allocations/{id}/events", { params: { path: { id } } });
  const notes = [stop_reason, message].filter(Boolean);
  return (
    <div className={styles.columns}>
      <Stack gap={12}>
        {foreign && <Callout>Something else placed it. Bayplan only counts what it holds.</Callout>}
        {notes.length > 0 && (
          <Callout tone={status === "failed" ? "bad" : "neutral"} lines={notes} />
        )}
        <AllocationCharts allocation={allocation} />
        <Panel title="Events">
          <Loaded query={events} what="the events">
            {({ items }) => <EventList events={items} />}
          </Loaded>
        </Panel>
      </Stack>
      <Stack gap={12}>
        <Holdings allocation={allocation} />
        {!foreign && <Tasks allocation={allocation} />}
        <About allocation={allocation} />
      </Stack>
    </div>
  );
}

function Holdings({ allocation: { holds, phase } }: Props) {
  const facts = [
    ...Map.groupBy(holds, ({ resource }) => (resource === "gpu" ? "GPU" : labelOf(resource))),
  ].map(([name, held]) => [
    name,
    held.map(({ what, label, task }) => (
      <div key={`${task} ${label} ${what}`}>
        {what} <Hint>{label}</Hint>
      </div>
    )),
  ]);
  return (
    <Panel title={phase === "ended" ? "What it held" : "What it holds"}>
      <Facts of={Object.fromEntries(facts)} />
    </Panel>
  );
}

function Tasks({ allocation: { tasks, checks, status } }: Props) {
  return (
    <Panel title="Tasks">
      <Stack gap={8}>
        {Object.entries(tasks).map(
          ([name, { state = "pending", failed, restarts, exit_code, events }]) => (
            <Group key={name} gap={8}>
              {name}
              {/* A simulated task makes no report of its own. */}
              <StatusTag status={failed ? "failed" : events?.length ? state : status} />
              {!!restarts && <Hint>{count(restarts, "restart")}</Hint>}
              {typeof exit_code === "number" && <Hint>exit code {exit_code}</Hint>}
            </Group>
          ),
        )}
        {checks.map(({ name, task, passing, output }) => (
          <Group key={`${task} ${name}`} gap={8} style={{ overflowWrap: "anywhere" }}>
            {name}
            <Tag tone={passing ? "good" : "bad"}>Check {passing ? "passes" : "fails"}</Tag>
            {!passing && <code>{output}</code>}
          </Group>
        ))}
      </Stack>
    </Panel>
  );
}

function About({ allocation }: Props) {
  const { public_id, node, foreign, version, attempt, replaces, after } = allocation;
  const when = (at: string | null) => at && <Time at={at} />;
  const facts = {
    Job: foreign ? allocation.job : <JobLink {...allocation} />,
    Version: version,
    Node: <NodeLink name={node} />,
    Placed: when(allocation.created_at),
    Started: when(allocation.started_at),
    Ended: when(allocation.ended_at),
    Attempt: attempt > 0 && attempt + 1,
    Replaces: replaces !== null && (
      <AllocationLink id={replaces}>an earlier allocation</AllocationLink>
    ),
    "Starts after":
      after.length > 0 &&
      after.map((id) => (
        <div key={id}>
          <AllocationLink id={id}>allocation {id}</AllocationLink>
        </div>
      )),
    Id: <code>{public_id}</code>,
  };
  return (
    <Panel title="About">
      <Facts of={facts} />
    </Panel>
  );
}
