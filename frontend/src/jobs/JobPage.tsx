import { SearchX } from "lucide-react";
import { Link, useLocation } from "react-router";
import { api } from "../api/client";
import { hasStatus } from "../api/errors";
import { useMay } from "../app/session";
import { Page, Panel } from "../ui/Page";
import { PageTabs } from "../ui/PageTabs";
import { Empty, Loaded } from "../ui/states";
import { useUrlState } from "../ui/useUrlState";
import { EventList } from "./EventList";
import { JobActions } from "./JobActions";
import { type Job, paramsOf } from "./key";
import { Overview } from "./Overview";
import { Definition, Source } from "./Source";
import { StatusTag } from "./tags";
import { Versions } from "./Versions";

const PARENT = { label: "Jobs", to: "/jobs" };

export function JobPage() {
  // The router's own parameter cannot tell a slash in a name from the text "%2F".
  const id = decodeURIComponent(useLocation().pathname.split("/")[2] ?? "");
  const [namespace] = useUrlState("namespace", "default");
  const query = api.useQuery("get", "/api/jobs/{id}", { params: paramsOf({ id, namespace }) });
  const isGone = hasStatus(query.error, 404);
  if (query.data && !isGone) return <KnownJob key={`${namespace} ${id}`} job={query.data} />;
  return (
    <Page title={id} parent={PARENT}>
      {isGone ? (
        <Empty icon={SearchX} title="There is no job with this name">
          It may have been purged, or collected after it finished.{" "}
          <Link to="/jobs">See every job</Link>.
        </Empty>
      ) : (
        <Loaded query={query} what="the job">
          {() => null}
        </Loaded>
      )}
    </Page>
  );
}

function KnownJob({ job }: { job: Job }) {
  const [tab, setTab] = useUrlState("tab", "overview");
  const isOperator = useMay("operator");
  const tabs = [
    { value: "overview", label: "Overview", content: <Overview job={job} /> },
    { value: "events", label: "Events", content: <Events job={job} /> },
    { value: "versions", label: "Versions", content: <Versions job={job} /> },
    {
      value: "source",
      label: "Source",
      content: isOperator ? <Source job={job} /> : <Definition job={job} />,
    },
  ];
  return (
    <Page
      title={job.id}
      parent={PARENT}
      beside={<StatusTag status={job.status} />}
      actions={<JobActions job={job} />}
    >
      <PageTabs tabs={tabs} value={tab} onChange={setTab} />
    </Page>
  );
}

function Events({ job }: { job: Job }) {
  const query = api.useQuery("get", "/api/jobs/{id}/-/events", { params: paramsOf(job) });
  return (
    <Panel title="Events" hint="The latest 200, newest first">
      <Loaded query={query} what="the events">
        {({ items }) => <EventList events={items} linked />}
      </Loaded>
    </Panel>
  );
}
