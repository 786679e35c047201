import { Button, Checkbox, NativeSelect } from "@mantine/core";
import { useDebouncedValue } from "@mantine/hooks";
import { Box, Plus, SearchX } from "lucide-react";
import { Link } from "react-router";
import { api, type Schemas } from "../api/client";
import { useMay } from "../app/session";
import map from "../map/map.module.css";
import { count, number, words } from "../ui/format";
import { Hint, Page, Panel } from "../ui/Page";
import { PageTabs } from "../ui/PageTabs";
import { SearchInput } from "../ui/SearchInput";
import { Empty, Loaded } from "../ui/states";
import { useUrlState } from "../ui/useUrlState";
import { JobTable } from "./JobTable";
import { Queue } from "./Queue";
import type { JobStatus } from "./tags";
import { PAGED, usePage } from "./usePage";

const STATUSES: JobStatus[] = [
  "running",
  "waiting",
  "pending",
  "scheduled",
  "stopping",
  "stopped",
  "complete",
  "failed",
];
const TYPES: Schemas["JobType"][] = ["service", "batch", "system", "sysbatch"];

export function JobsPage() {
  const [tab, setTab] = useUrlState("tab", "all");
  const waiting = api.useQuery("get", "/api/queue", { params: { query: { limit: 1 } } }).data
    ?.total;
  const tabs = [
    { value: "all", label: "All jobs", content: <AllJobs /> },
    { value: "queue", label: "Queue", figure: waiting ? number(waiting) : "", content: <Queue /> },
  ];
  return (
    <Page title="Jobs" actions={<PlanButton />}>
      <PageTabs tabs={tabs} value={tab} onChange={setTab} />
    </Page>
  );
}

function PlanButton() {
  if (!useMay("operator")) return null;
  return (
    <Button component={Link} to="/planner" leftSection={<Plus size={14} />}>
      Plan a job
    </Button>
  );
}

function useFilter<Value extends string>(name: string, values: Value[]) {
  const [value, setValue] = useUrlState(name);
  const data = [
    { value: "", label: `Any ${name}` },
    ...values.map((each) => ({ value: each, label: words(each) })),
  ];
  const control = (
    <NativeSelect
      aria-label={words(name)}
      data={data}
      value={value}
      onChange={(event) => setValue(event.currentTarget.value)}
    />
  );
  return [values.filter((each) => each === value), control] as const;
}

function AllJobs() {
  const [typed, setTyped] = useUrlState("q");
  const [search] = useDebouncedValue(typed.trim(), 120);
  const [status, statusControl] = useFilter("status", STATUSES);
  const [type, typeControl] = useFilter("type", TYPES);
  const [launches, setLaunches] = useUrlState("launches");
  const filter = { search, status, type, parent: launches ? undefined : "" };
  const page = usePage(JSON.stringify(filter));
  const query = api.useQuery(
    "get",
    "/api/jobs",
    { params: { query: { ...filter, ...page.query } } },
    PAGED,
  );
  const empty =
    search || status.length + type.length > 0 ? (
      <Empty icon={SearchX} title="No job matches">
        <Link to="/jobs">Clear the filters</Link>
      </Empty>
    ) : (
      <Empty icon={Box} title="There are no jobs yet" action={<PlanButton />}>
        A job that is applied in the planner, or sent with bayplan job run, appears here.
      </Empty>
    );
  return (
    <Panel flush>
      <div className={map.toolbar}>
        <SearchInput label="Search jobs" value={typed} onChange={setTyped} />
        {statusControl}
        {typeControl}
        <Checkbox
          label="Include launches"
          checked={launches !== ""}
          onChange={(event) => setLaunches(event.currentTarget.checked ? "1" : "")}
        />
        <div className={map.choices}>
          {query.data && query.data.total <= page.query.limit && (
            <Hint>{count(query.data.total, "job")}</Hint>
          )}
          {page.pager(query.data?.total)}
        </div>
      </div>
      <Loaded query={query} what="the jobs">
        {({ items }) => <JobTable label="Jobs" rows={items} empty={empty} />}
      </Loaded>
    </Panel>
  );
}
