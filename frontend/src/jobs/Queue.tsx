import { Stack } from "@mantine/core";
import { CircleCheck } from "lucide-react";
import { api, type Schemas } from "../api/client";
import { UnplacedView } from "../plan/UnplacedView";
import { number } from "../ui/format";
import { Hint, Panel } from "../ui/Page";
import { Empty, Loaded } from "../ui/states";
import { Time } from "../ui/Time";
import { JobName, keyOf } from "./JobTable";
import styles from "./jobs.module.css";
import { PAGED, usePage } from "./usePage";

/** The jobs that have no place, in the order in which room is offered to them. */
export function Queue() {
  const page = usePage("", 25);
  const query = api.useQuery("get", "/api/queue", { params: { query: page.query } }, PAGED);
  return (
    <Panel
      title="Waiting for room"
      hint="By priority, then by age"
      actions={page.pager(query.data?.total)}
      flush
    >
      <Loaded query={query} what="the queue">
        {({ items }) =>
          items.length === 0 ? (
            <Empty icon={CircleCheck} title="Nothing waits">
              A job that does not fit is listed here with the reason, until there is room.
            </Empty>
          ) : (
            <ol className={styles.queue}>
              {items.map((job, index) => (
                <Waiter key={keyOf(job)} job={job} position={page.query.offset + index + 1} />
              ))}
            </ol>
          )
        }
      </Loaded>
    </Panel>
  );
}

function Waiter({ job, position }: { job: Schemas["JobSummary"]; position: number }) {
  return (
    <li>
      <b>{number(position)}</b>
      <Stack gap={2}>
        <JobName job={job} />
        <Hint>Priority {job.priority}</Hint>
        {job.waiting_since && (
          <Hint>
            Joined <Time at={job.waiting_since} />
          </Hint>
        )}
      </Stack>
      <Stack gap={6}>
        {job.unplaced.map((unplaced) => (
          <UnplacedView key={unplaced.group} unplaced={unplaced} />
        ))}
      </Stack>
    </li>
  );
}
