import { Button, Grid, Progress, Stack } from "@mantine/core";
import { ServerOff } from "lucide-react";
import { Link, useNavigate, useParams } from "react-router";
import { api, type Schemas } from "../api/client";
import { mapPath } from "../app/links";
import type { Cluster } from "../live/cluster";
import { useCluster, useUsage, WithCluster } from "../live/live";
import type { Allocation, ClusterNode } from "../live/model";
import { NodeMeters } from "../live/NodeMeters";
import { showAsks } from "../live/resources";
import { AllocationName } from "../map/Inspector";
import { Callout } from "../ui/Callout";
import { type Column, DataTable } from "../ui/DataTable";
import { Facts } from "../ui/Facts";
import { count, number, words } from "../ui/format";
import { Page, Panel } from "../ui/Page";
import { Empty, Loaded } from "../ui/states";
import { Tag } from "../ui/Tag";
import { Time } from "../ui/Time";
import { CardList } from "./CardList";
import { Configuration } from "./Configuration";
import { NodeActions } from "./NodeActions";
import { NodeCharts } from "./NodeCharts";
import { NodeStatusTag } from "./NodeStatusTag";

type Detail = Schemas["NodeDetail"];

const PARENT = { label: "Nodes", to: "/nodes" };

export function NodePage() {
  const { name = "" } = useParams();
  const cluster = useCluster();
  const node = cluster?.byName.get(name);
  if (cluster && node) return <KnownNode key={name} cluster={cluster} node={node} />;
  return (
    <Page title={name} parent={PARENT}>
      <WithCluster>
        {() => (
          <Empty icon={ServerOff} title="There is no node with this name">
            It may have been removed. <Link to="/nodes">See every node</Link>.
          </Empty>
        )}
      </WithCluster>
    </Page>
  );
}

function KnownNode({ cluster: { units }, node }: { cluster: Cluster; node: ClusterNode }) {
  const { name } = node;
  const usage = useUsage();
  const navigate = useNavigate();
  const query = api.useQuery("get", "/api/nodes/{name}", { params: { path: { name } } });
  const detail = query.data;
  const columns: Column<Allocation>[] = [
    {
      title: "Allocation",
      sortBy: ({ job }) => job,
      cell: (each) => <AllocationName allocation={each} />,
    },
    {
      title: "State",
      minor: true,
      width: 100,
      sortBy: ({ state }) => state,
      cell: ({ state }) => (
        <Tag tone={state === "running" ? "good" : "neutral"}>{words(state)}</Tag>
      ),
    },
    { title: "Booked", cell: (each) => showAsks(each, units) },
  ];
  const actions = (
    <>
      <Button variant="default" component={Link} to={mapPath({ node: name })}>
        Show on the map
      </Button>
      <NodeActions
        nodes={[node]}
        versions={detail && { [name]: detail.version }}
        form={detail?.current}
        onRemoved={() => navigate(PARENT.to)}
      />
    </>
  );
  return (
    <Page
      title={name}
      parent={PARENT}
      beside={<NodeStatusTag status={node.status} flagged={node.flagged} />}
      actions={actions}
    >
      {detail && <Conditions node={detail} />}
      <Grid gap={12}>
        <Grid.Col span={{ base: 12, md: 8 }}>
          <Stack gap={12}>
            <Panel title="Allocations" hint={number(node.allocations.length)} flush>
              <DataTable
                label="Allocations"
                rows={node.allocations}
                columns={columns}
                rowKey={({ id }) => id}
                maxHeight={322}
                empty={<Empty title="Nothing runs here" />}
              />
            </Panel>
            <NodeCharts node={node} />
            <Loaded query={query} what="the node's configuration">
              {(loaded) => <Configuration node={loaded} />}
            </Loaded>
          </Stack>
        </Grid.Col>
        <Grid.Col span={{ base: 12, md: 4 }}>
          <Stack gap={12}>
            <Panel title="Booked">
              <NodeMeters all node={node} units={units} usage={usage} />
            </Panel>
            {detail && <About node={detail} />}
            {node.cards.length > 0 && (
              <Panel title="Devices">
                <CardList node={node} />
              </Panel>
            )}
          </Stack>
        </Grid.Col>
      </Grid>
    </Page>
  );
}

function About({ node }: { node: Detail }) {
  const networks = Object.entries(node.networks).map(
    ([name, { address }]) => `${name} (${address})`,
  );
  const facts = {
    Datacenter: node.datacenter,
    Pool: node.pool,
    Class: node.node_class,
    Executor: node.executor,
    Address: node.address,
    "Last seen": node.last_seen && <Time at={node.last_seen} />,
    Drivers: node.drivers.includes("*") ? "all" : node.drivers.join(", "),
    Networks: networks.join(", "),
    Volumes: Object.keys(node.volumes).join(", "),
  };
  return (
    <Panel title="About">
      <Facts of={facts} />
    </Panel>
  );
}

/** Whatever about the node needs an operator's attention. */
function Conditions({ node }: { node: Detail }) {
  const { drain, lost_at, set_aside_until, shortfalls, caveats } = node;
  return (
    <>
      {drain && (
        <Callout
          tone="warn"
          title={`Draining: ${count(drain.remaining, "allocation")} of ${number(drain.total)} left`}
        >
          {drain.deadline ? (
            <>
              The deadline, when whatever is left is stopped: <Time at={drain.deadline} />
            </>
          ) : (
            "It has no deadline."
          )}
          <Progress
            mt={6}
            aria-label="Drain"
            value={100 - (100 * drain.remaining) / (drain.total || 1)}
          />
        </Callout>
      )}
      {lost_at && (
        <Callout
          tone="bad"
          title={
            <>
              Its agent went silent <Time at={lost_at} />
            </>
          }
        >
          Its work is replaced elsewhere. What it holds cluster-wide stays held until the agent
          returns or an admin releases it.
        </Callout>
      )}
      {set_aside_until && node.status === "set_aside" && (
        <Callout tone="warn" title="Set aside, because unrelated jobs kept failing to start here">
          It will be tried again <Time at={set_aside_until} />.
        </Callout>
      )}
      {shortfalls.length > 0 && (
        <Callout tone="warn" title="It reports less than is held" lines={shortfalls} />
      )}
      {caveats.length > 0 && <Callout title="Limits of this node" lines={caveats} />}
    </>
  );
}
