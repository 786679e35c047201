import { Button, Radio, Stack, Table } from "@mantine/core";
import { Lock, Scale } from "lucide-react";
import { useMemo, useState } from "react";
import { api, http, refreshQueries, type Schemas } from "../api/client";
import { usePreview } from "../api/usePreview";
import { AllocationLink, LogsLink } from "../app/links";
import { useMay } from "../app/session";
import type { Cluster } from "../live/cluster";
import { WithCluster } from "../live/live";
import { nameOf } from "../live/model";
import { withPlans } from "../map/overlay";
import { NodeName } from "../plan/NodeName";
import { PlanMap } from "../plan/PlanMap";
import bench from "../plan/workbench.module.css";
import { Choice, Row, Section } from "../planner/form/fields";
import { Callout } from "../ui/Callout";
import { type Column, DataTable } from "../ui/DataTable";
import { byName, count, decimal } from "../ui/format";
import { Hint, Page, Panel } from "../ui/Page";
import { Empty, Loading, Refusal } from "../ui/states";
import { useUrlState } from "../ui/useUrlState";

type Proposal = Schemas["RebalanceReply"];
type Move = Proposal["moves"][number];

const GOALS = {
  even: ["Even out the load", "Moves services from the fullest nodes to the emptiest."],
  free_gpu_nodes: [
    "Free whole GPU nodes",
    "Packs GPU work closer, so that large jobs find empty nodes.",
  ],
} as const;
const LIMITS = { 5: "5", 10: "10", 25: "25", 50: "50", 100: "100" };

export function RebalancePage() {
  return (
    <Page title="Rebalance" parent={{ label: "What if", to: "/what-if" }} fill>
      {useMay("operator") ? (
        <WithCluster>{(cluster) => <Bench cluster={cluster} />}</WithCluster>
      ) : (
        <Empty icon={Lock} title="Rebalancing takes the operator role" />
      )}
    </Page>
  );
}

function Bench({ cluster: { nodes, units } }: { cluster: Cluster }) {
  const [chosen, setGoal] = useUrlState("goal", "even");
  const [pool, setPool] = useUrlState("pool");
  const [most, setMost] = useUrlState("moves", "10");
  const [selected, select] = useState("");
  const goal = chosen === "free_gpu_nodes" ? chosen : ("even" as keyof typeof GOALS);
  const { data, error, current } = usePreview(
    "rebalance",
    { goal, pool, max_moves: Number(most) },
    (body, signal) => http.POST("/api/rebalance", { body, signal }),
  );
  const apply = api.useMutation("post", "/api/rebalance/apply", { onError: refreshQueries });
  const [sent, setSent] = useState<Proposal>();
  const sides = useMemo(
    () => ({
      Before: () => withPlans(nodes, data?.plans ?? [], "before"),
      After: () => withPlans(nodes, data?.plans ?? [], "after"),
    }),
    [nodes, data],
  );
  const pools = useMemo(() => [...new Set(nodes.map((node) => node.pool))].sort(byName), [nodes]);
  const moves = data?.moves ?? [];

  function carryOut() {
    setSent(data);
    apply.mutate({ body: { moves: Object.fromEntries(moves.map(({ id, to }) => [id, to])) } });
  }
  const action = (
    <Button
      disabled={!current || moves.length === 0 || (apply.isSuccess && sent === data)}
      loading={apply.isPending}
      onClick={carryOut}
    >
      Carry out
    </Button>
  );
  return (
    <div className={bench.bench}>
      <Panel title="Proposal" flush className={bench.input}>
        <div className={bench.scroll}>
          <Section title="Goal">
            <Radio.Group aria-label="Goal" value={goal} onChange={setGoal}>
              <Stack gap={8}>
                {Object.entries(GOALS).map(([value, [label, about]]) => (
                  <Radio key={value} size="xs" value={value} label={label} description={about} />
                ))}
              </Stack>
            </Radio.Group>
            <Row>
              <Choice
                label="Pool"
                choices={{
                  "": "Every pool",
                  ...Object.fromEntries(pools.map((each) => [each, each])),
                }}
                value={pool}
                onChange={setPool}
              />
              <Choice label="Most moves" choices={LIMITS} value={most} onChange={setMost} />
            </Row>
          </Section>
          {data && <Figures figures={data.figures} />}
          <Section title="How it is carried out">
            <Hint>
              Each move stops an instance and starts it on another node, under its job's migrate
              limits.
            </Hint>
          </Section>
        </div>
      </Panel>
      <Panel flush className={bench.map}>
        <PlanMap sides={sides} units={units} selected={selected} onSelect={select} />
      </Panel>
      <Panel title="Moves" hint={moves.length || ""} actions={action} flush>
        {(error || apply.error || apply.isSuccess) && (
          <Stack p={12} role="status">
            <Refusal error={error} title="Could not make a proposal" />
            <Refusal error={apply.error} title="Nothing was moved. Check the new proposal." />
            {apply.isSuccess && (
              <Callout tone="good">Started {count(sent?.moves.length ?? 0, "move")}.</Callout>
            )}
          </Stack>
        )}
        {!data && !error && <Loading what="a proposal" />}
        {data && <Moves moves={moves} onSelectNode={select} />}
      </Panel>
    </div>
  );
}

function Figures({ figures }: Pick<Proposal, "figures">) {
  const show = (value: number, unit: string) =>
    `${decimal(value)}${unit === "%" ? "" : " "}${unit}`;
  const body = figures.map(({ label, before, after, unit }) => [
    label,
    show(before, unit),
    show(after, unit),
  ]);
  return (
    <Section title="Figures">
      <Table
        aria-label="Figures"
        horizontalSpacing={0}
        data={{ head: ["Measure", "Before", "After"], body }}
      />
    </Section>
  );
}

function Moves({ moves, onSelectNode }: { moves: Move[]; onSelectNode(name: string): void }) {
  const columns: Column<Move>[] = [
    {
      title: "Allocation",
      cell: (move) => (
        <>
          <LogsLink id={move.id} name={nameOf(move)} />{" "}
          <AllocationLink id={move.id}>{nameOf(move)}</AllocationLink>
        </>
      ),
    },
    { title: "From", cell: ({ node }) => <NodeName name={node} onSelectNode={onSelectNode} /> },
    { title: "To", cell: ({ to }) => <NodeName name={to} onSelectNode={onSelectNode} /> },
  ];
  const empty = (
    <Empty icon={Scale} title="No move would help">
      Try the other goal, or come back when the load has shifted.
    </Empty>
  );
  return (
    <DataTable
      label="Moves"
      rows={moves}
      columns={columns}
      rowKey={({ id }) => id}
      empty={empty}
      fill
    />
  );
}
