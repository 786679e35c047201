import { Group } from "@mantine/core";
import type { ReactNode } from "react";
import type { Schemas } from "../api/client";
import { JobLink } from "../app/links";
import { type Column, DataTable } from "../ui/DataTable";
import { Hint } from "../ui/Page";
import { Time } from "../ui/Time";
import { Counts, needsWatching, RolloutTag, StatusTag } from "./tags";

type Job = Schemas["JobSummary"];

export const keyOf = ({ namespace, id }: Job) => `${namespace} ${id}`;

export function JobName({ job: { id, namespace } }: { job: Job }) {
  return (
    <span title={id}>
      <JobLink job={id} namespace={namespace} />{" "}
      {namespace !== "default" && <Hint>in {namespace}</Hint>}
    </span>
  );
}

function Instances({ job: { status, next_launch, counts, waiting } }: { job: Job }) {
  if (status !== "scheduled") return <Counts counts={{ ...counts, waiting }} />;
  return (
    <Hint>
      {next_launch ? (
        <>
          launches <Time at={next_launch} />
        </>
      ) : (
        "launches on request"
      )}
    </Hint>
  );
}

const COLUMNS: Column<Job>[] = [
  { title: "Job", cell: (job) => <JobName job={job} /> },
  {
    title: "Status",

    cell: ({ status, rollout, version }) => (
      <Group gap={4} wrap="nowrap">
        <StatusTag status={status} />
        {needsWatching(rollout, version) && <RolloutTag rollout={rollout} />}
      </Group>
    ),
  },
  { title: "Instances", minor: true, cell: (job) => <Instances job={job} /> },
  { title: "Type", minor: true, width: 90, cell: ({ type }) => type },
  { title: "Pool", minor: true, width: 110, cell: ({ pool }) => pool },
  { title: "Priority", minor: true, width: 80, cell: ({ priority }) => priority },
  { title: "Version", minor: true, width: 80, cell: ({ version }) => version },
  {
    title: "Submitted",
    minor: true,
    width: 120,
    cell: ({ submitted_at }) => <Time at={submitted_at} />,
  },
];

// Launches have all else in common with their parent.
const BRIEF = COLUMNS.filter(({ title }) =>
  ["Job", "Status", "Instances", "Submitted"].includes(title),
).map((column) => (column.title === "Job" ? column : { ...column, width: 130 }));

interface Props {
  label: string;
  rows: readonly Job[];
  empty: ReactNode;
  brief?: boolean;
}

export function JobTable({ brief, ...rest }: Props) {
  return (
    <DataTable
      {...rest}
      columns={brief ? BRIEF : COLUMNS}
      rowKey={keyOf}
      maxHeight="calc(100dvh - 240px)"
    />
  );
}
