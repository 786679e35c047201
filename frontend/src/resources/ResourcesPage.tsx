import { Button } from "@mantine/core";
import { useDisclosure } from "@mantine/hooks";
import { Blocks, Clock, Lock, Pencil } from "lucide-react";
import { Link } from "react-router";
import { api, type Schemas } from "../api/client";
import { useMay } from "../app/session";
import { type Column, DataTable } from "../ui/DataTable";
import { count, number, some } from "../ui/format";
import { Meter } from "../ui/Meter";
import { Page, Panel } from "../ui/Page";
import { Empty, Loaded } from "../ui/states";
import { Tag } from "../ui/Tag";
import { TYPE_LABELS } from "./declarations";
import { EditClusterResources } from "./EditClusterResources";

type Resource = Schemas["ResourceSummary"];

/** A device is named "vendor/type/model". */
export const modelOf = (name: string) => name.split("/").slice(2).join("/");
export const kindOf = ({ name, type }: Resource) =>
  (TYPE_LABELS as Record<string, string>)[type] ?? name.split("/", 2).join("/");
export const scopeOf = ({ cluster_wide, nodes }: Resource) =>
  cluster_wide ? "Whole cluster" : count(nodes, "node");

const COLUMNS: Column<Resource>[] = [
  {
    title: "Name",
    sortBy: ({ name }) => name,
    cell: ({ name, type, secret }) => (
      <>
        {" "}
        <Link to={`/resources/${encodeURIComponent(name)}`} title={name}>
          {type === "device" ? modelOf(name) : name}
        </Link>{" "}
        {secret && <Tag icon={Lock}>secret</Tag>}
      </>
    ),
  },
  { title: "Kind", minor: true, width: 125, sortBy: kindOf, cell: kindOf },
  { title: "Offered by", minor: true, width: 115, sortBy: ({ nodes }) => nodes, cell: scopeOf },
  {
    title: "Total",
    minor: true,
    width: 150,
    cell: ({ type, total, options }) => (type === "enum" ? some(options) : total),
  },
  {
    title: "Free",
    width: 130,
    cell: ({ type, free }) => (type === "enum" ? "never used up" : free),
  },
  {
    title: "Booked",
    minor: true,
    sortBy: ({ booked_fraction }) => booked_fraction,
    cell: ({ name, type, booked_fraction }) =>
      type !== "enum" && <Meter label={name} total={1} booked={booked_fraction} />,
  },
  {
    title: "Holders",
    minor: true,
    width: 80,
    sortBy: (each) => each.holder_count,
    cell: (each) => number(each.holder_count),
  },
  {
    title: "Waiting",
    width: 90,
    sortBy: ({ waiting_count }) => waiting_count,
    cell: ({ waiting_count }) =>
      waiting_count > 0 && (
        <Tag tone="warn" icon={Clock}>
          {number(waiting_count)}
        </Tag>
      ),
  },
];

export function ResourcesPage() {
  const query = api.useQuery("get", "/api/resources");
  const table = (title: string, rows: Resource[], advice: string) => (
    <Panel title={title} flush>
      <DataTable
        label={title}
        rows={rows}
        columns={COLUMNS}
        rowKey={({ name }) => name}
        empty={
          <Empty icon={Blocks} title="None is declared">
            {advice}
          </Empty>
        }
      />
    </Panel>
  );
  return (
    <Page title="Resources" actions={useMay("admin") && <EditButton />}>
      <Loaded query={query} what="resources">
        {({ items }) => (
          <>
            {table(
              "GPUs and devices",
              items.filter(({ type }) => type === "device"),
              "Agents report their NVIDIA cards. Other devices can be added by editing a node.",
            )}
            {table(
              "Custom resources",
              items.filter(({ type }) => type !== "device"),
              "Anything scarce can be counted: a licence, an address, a disk slot. An admin declares it on a node, or for the whole cluster.",
            )}
          </>
        )}
      </Loaded>
    </Page>
  );
}

export function EditButton() {
  const [opened, { open, close }] = useDisclosure();
  const cluster = api.useQuery("get", "/api/cluster").data;
  return (
    <>
      <Button leftSection={<Pencil size={14} />} disabled={!cluster} onClick={open}>
        Edit cluster-wide resources
      </Button>
      {opened && cluster && <EditClusterResources cluster={cluster} onClose={close} />}
    </>
  );
}
