import { Button, Center, Group } from "@mantine/core";
import { useDebouncedValue } from "@mantine/hooks";
import { keepPreviousData, useInfiniteQuery } from "@tanstack/react-query";
import { ScrollText } from "lucide-react";
import { useMemo } from "react";
import { Link } from "react-router";
import { http, type Schemas } from "../api/client";
import { JobLink, nodePath } from "../app/links";
import { Changes } from "../ui/Changes";
import { differences } from "../ui/differences";
import { InlineField } from "../ui/Field";
import { count } from "../ui/format";
import { Hint, Panel } from "../ui/Page";
import { Empty, Loaded } from "../ui/states";
import { Time } from "../ui/Time";
import { useUrlState } from "../ui/useUrlState";
import styles from "./settings.module.css";

export function AuditTrail() {
  const [actor, setActor] = useUrlState("actor");
  const [action, setAction] = useUrlState("action");
  const [target, setTarget] = useUrlState("target");
  const typed = useMemo(
    () => ({ actor: actor.trim(), action: action.trim(), target: target.trim() }),
    [actor, action, target],
  );
  const [filters] = useDebouncedValue(typed, 250);
  const query = useInfiniteQuery({
    queryKey: ["audit", filters],
    queryFn: async ({ pageParam: cursor }) =>
      (await http.GET("/api/audit", { params: { query: { ...filters, cursor } } })).data,
    initialPageParam: undefined as number | undefined,
    getNextPageParam: (page) => page?.next,
    select: ({ pages }) => pages.flatMap((page) => page?.items ?? []),
    placeholderData: keepPreviousData,
  });
  return (
    <>
      <Group gap={8} maw={820}>
        <InlineField name="Who" placeholder="a username" value={actor} onChange={setActor} />
        <InlineField
          name="Action"
          placeholder="node. or job.submit"
          value={action}
          onChange={setAction}
        />
        <InlineField name="Target" placeholder="node/gpu-1" value={target} onChange={setTarget} />
      </Group>
      <Panel flush>
        <Loaded query={query} what="the audit trail">
          {(records) =>
            records.length > 0 ? (
              records.map((record) => <Entry key={record.id} record={record} />)
            ) : (
              <Empty icon={ScrollText} title="No entry matches">
                Who and Target must be whole names. Action may be the start of one.
              </Empty>
            )
          }
        </Loaded>
      </Panel>
      {query.hasNextPage && (
        <Center>
          <Button
            variant="default"
            loading={query.isFetchingNextPage}
            onClick={() => query.fetchNextPage()}
          >
            Show older entries
          </Button>
        </Center>
      )}
    </>
  );
}

function Entry({ record }: { record: Schemas["AuditRecord"] }) {
  const { at, actor, role, action, target, before, after } = record;
  const changes = useMemo(() => differences(before, after), [before, after]);
  return (
    <details className={styles.entry}>
      <summary>
        <Hint>
          <Time at={at} />
        </Hint>
        <span title={role}>{actor}</span>
        <code>{action}</code>
        <span>{target}</span>
        <Hint>{changes.length > 0 && count(changes.length, "change")}</Hint>
      </summary>
      <div>
        <Hint>
          {new Date(at).toLocaleString()}, as {role}
        </Hint>
        <Changes changes={changes} />
        <TargetLink target={target} />
      </div>
    </details>
  );
}

/** A target is "node/NAME", "job/ID" or "job/ID@NAMESPACE". The others have no page. */
function TargetLink({ target }: { target: string }) {
  const [, node] = /^node\/(.+)$/.exec(target) ?? [];
  if (node) return <Link to={nodePath(node)}>Open the node</Link>;

  const [, job, namespace = "default"] = /^job\/(.+?)(?:@([\w-]+))?$/.exec(target) ?? [];
  return (
    job && (
      <JobLink job={job} namespace={namespace}>
        Open the job
      </JobLink>
    )
  );
}
