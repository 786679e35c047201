import { Group, SegmentedControl } from "@mantine/core";
import { useState } from "react";
import { api, type Schemas } from "../api/client";
import { AllocationLink, LogsLink, NodeLink } from "../app/links";
import type { Cluster } from "../live/cluster";
import { useCluster } from "../live/live";
import { showAsks } from "../live/resources";
import { type Column, DataTable } from "../ui/DataTable";
import { number } from "../ui/format";
import { Panel } from "../ui/Page";
import { Empty, Loaded } from "../ui/states";
import { Time } from "../ui/Time";
import type { Job } from "./key";
import { AllocationTags } from "./tags";
import { PAGED, usePage } from "./usePage";

type Allocation = Schemas["AllocationSummary"];

function detailOf(allocation: Allocation, cluster: Cluster | undefined): string {
  const { id, node, message, stop_reason, phase } = allocation;
  // Only the live cluster knows what part of a card a share is.
  const live = cluster?.byName.get(node)?.allocations.find((each) => each.id === id);
  const asks = showAsks(live ?? allocation, cluster?.units ?? {});
  return (phase !== "wanted" && (stop_reason || message)) || asks;
}

function columnsFor(cluster: Cluster | undefined): Column<Allocation>[] {
  return [
    {
      title: "Instance",
      width: 150,
      cell: ({ id, group, index }) => (
        <Group gap={4} wrap="nowrap">
          <LogsLink id={id} name={`${group}[${index}]`} />
          <AllocationLink id={id}>{`${group}[${index}]`}</AllocationLink>
        </Group>
      ),
    },
    { title: "Node", width: 120, cell: ({ node }) => <NodeLink name={node} /> },
    { title: "Status", width: 170, cell: (each) => <AllocationTags allocation={each} /> },

    {
      title: "Details",
      minor: true,
      cell: (each) => <span title={detailOf(each, cluster)}>{detailOf(each, cluster)}</span>,
    },
    { title: "Version", minor: true, width: 76, cell: ({ version }) => version },
    {
      title: "Placed",
      minor: true,
      width: 110,
      cell: ({ created_at }) => <Time at={created_at} />,
    },
  ];
}

export function Allocations({ job }: { job: Job }) {
  const { id, namespace, type, status, counts } = job;
  // What has ended matters once it is the job's result, or when something went wrong.
  const isOver = type.endsWith("batch") || ["stopped", "failed"].includes(status) || counts.failed;
  const [picked, setPicked] = useState<string>();
  const shown = picked ?? (isOver ? "All" : "Current");
  const page = usePage(shown);
  const filter = { job: id, namespace, live: shown === "Current" || undefined };
  const query = api.useQuery(
    "get",
    "/api/allocations",
    { params: { query: { ...filter, ...page.query } } },
    PAGED,
  );
  const cluster = useCluster();
  const total = query.data?.total;
  const actions = (
    <>
      {page.pager(total)}
      <SegmentedControl
        aria-label="Which"
        data={["Current", "All"]}
        value={shown}
        onChange={setPicked}
      />
    </>
  );
  return (
    <Panel title="Allocations" hint={total ? number(total) : ""} actions={actions} flush>
      <Loaded query={query} what="the allocations">
        {({ items }) => (
          <DataTable
            label="Allocations"
            rows={items}
            columns={columnsFor(cluster)}
            rowKey={(each) => each.id}
            empty={<Empty title="Nothing of it is on a node" />}
          />
        )}
      </Loaded>
    </Panel>
  );
}
