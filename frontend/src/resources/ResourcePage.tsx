import { Button } from "@mantine/core";
import { keepPreviousData } from "@tanstack/react-query";
import { useState } from "react";
import { Link, useParams } from "react-router";
import { api, type Schemas } from "../api/client";
import { AllocationLink, JobLink, mapPath, NodeLink } from "../app/links";
import { useMay } from "../app/session";
import { GPU, nameOf } from "../live/model";
import { term } from "../map/search";
import { type Column, DataTable } from "../ui/DataTable";
import { Figure, Figures } from "../ui/Figure";
import { briefIds, count, number } from "../ui/format";
import { Meter } from "../ui/Meter";
import { Hint, Page, Panel } from "../ui/Page";
import { Pager } from "../ui/Pager";
import { Empty, Loaded } from "../ui/states";
import { Tag } from "../ui/Tag";
import { Time } from "../ui/Time";
import { EditButton, kindOf, modelOf, scopeOf } from "./ResourcesPage";

type Detail = Schemas["ResourceDetail"];

const LIMIT = 500;

const HOLDERS: Column<Schemas["Holder"]>[] = [
  {
    title: "Holds",
    sortBy: ({ what }) => what,
    cell: ({ what }) => <code title={what}>{briefIds(what)}</code>,
  },
  {
    title: "Allocation",
    sortBy: nameOf,
    cell: (holder) => <AllocationLink id={holder.allocation}>{nameOf(holder)}</AllocationLink>,
  },
  {
    title: "Node",
    width: 220,
    sortBy: ({ node }) => node,
    cell: ({ node }) => <NodeLink name={node} />,
  },
];

const WAITERS: Column<Schemas["Waiter"]>[] = [
  { title: "Job", cell: (waiter) => <JobLink {...waiter} /> },
  { title: "Group", cell: ({ group }) => group },
  { title: "Instances", width: 100, cell: (waiter) => number(waiter.count) },
  {
    title: "Verdict",
    width: 130,
    cell: ({ verdict }) =>
      verdict === "never" ? <Tag tone="bad">Can never fit</Tag> : <Tag tone="warn">Waiting</Tag>,
  },
  { title: "Since", width: 130, cell: ({ since }) => since && <Time at={since} /> },
];

function onMap({ name, type }: Detail): string {
  if (type !== "device") return mapPath({ q: term("has", name), colour: `booked:${name}` });

  return mapPath({ q: term("gpu", modelOf(name)), colour: `booked:${GPU}` });
}

export function ResourcePage() {
  const { name = "" } = useParams();
  const [offset, setOffset] = useState(0);
  const params = { path: { name }, query: { offset, limit: LIMIT } };
  const query = api.useQuery(
    "get",
    "/api/resources/{name}",
    { params },
    { placeholderData: keepPreviousData },
  );
  const { data } = query;
  const isAdmin = useMay("admin");
  const actions = data?.cluster_wide
    ? isAdmin && <EditButton />
    : data &&
      data.type !== "enum" && (
        <Button variant="default" component={Link} to={onMap(data)}>
          Show on the map
        </Button>
      );
  return (
    <Page
      title={data?.type === "device" ? modelOf(name) : name}
      parent={{ label: "Resources", to: "/resources" }}
      beside={data && <Hint>{`${kindOf(data)} · ${scopeOf(data)}`}</Hint>}
      actions={actions}
    >
      <Loaded query={query} what="the resource">
        {(resource) => (
          <>
            <Amounts resource={resource} />
            {resource.waiters.length > 0 && (
              <Panel title="Who waits" hint="In the order of the queue" flush>
                <DataTable
                  label="Who waits"
                  rows={resource.waiters}
                  columns={WAITERS}
                  rowKey={({ namespace, job, group }) => `${namespace} ${job} ${group}`}
                  maxHeight={290}
                />
              </Panel>
            )}
            <Panel
              title="Who holds it"
              hint={
                resource.secret && "Secret items are masked. Only the task that holds one sees it."
              }
              actions={
                <Pager
                  offset={offset}
                  limit={LIMIT}
                  total={resource.holder_count}
                  onChange={setOffset}
                />
              }
              flush
            >
              <DataTable
                label="Who holds it"
                rows={resource.holders}
                columns={HOLDERS}
                rowKey={({ allocation, what }) => `${allocation} ${what}`}
                empty={
                  <Empty title="Nothing holds it">A task asks for it in its resources block.</Empty>
                }
              />
            </Panel>
          </>
        )}
      </Loaded>
    </Page>
  );
}

function Amounts({ resource }: { resource: Detail }) {
  const { name, type, total, booked, free, booked_fraction, options, waiting_count } = resource;
  if (type === "enum") {
    return (
      <Figures>
        <Figure title="Options" value={options.join(", ")} beside="An option is never used up." />
      </Figures>
    );
  }
  return (
    <Figures>
      <Figure title="Free" value={free} beside={`of ${total}`} />
      <Figure title="Booked" value={booked}>
        <Meter label={name} total={1} booked={booked_fraction} />
      </Figure>
      <Figure title="Waiting for it" value={count(waiting_count, "instance")} />
    </Figures>
  );
}
