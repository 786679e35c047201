import { Group } from "@mantine/core";
import { ArrowRightLeft, Clock, GitFork, Plus, TriangleAlert } from "lucide-react";
import type { Schemas } from "../api/client";
import { JobLink } from "../app/links";
import { PlanList } from "../plan/Effect";
import { Part } from "../plan/PlanView";
import bench from "../plan/workbench.module.css";
import { Callout } from "../ui/Callout";
import { type Column, DataTable } from "../ui/DataTable";
import { number } from "../ui/format";
import { Panel } from "../ui/Page";
import { Empty, Loading, Refusal } from "../ui/states";
import { Tag } from "../ui/Tag";
import { StillWaiting } from "./StillWaiting";

type Effect = Schemas["GroupEffect"];

const FATES = [
  { field: "stranded", title: "Stranded", says: "stranded", tone: "bad", icon: TriangleAlert },
  { field: "moved", title: "Move", says: "would move", tone: "accent", icon: ArrowRightLeft },
  { field: "started", title: "Start", says: "would start", tone: "good", icon: Plus },
] as const;

const COLUMNS: Column<Effect>[] = [
  { title: "Job", sortBy: ({ job }) => job, cell: (effect) => <JobLink {...effect} /> },
  { title: "Group", minor: true, width: 130, cell: ({ group }) => group },
  ...FATES.map(({ field, title }) => ({
    title,
    width: 84,
    sortBy: (effect: Effect) => effect[field],
    cell: (effect: Effect) => (effect[field] ? number(effect[field]) : "–"),
  })),
];

interface Props {
  asked: boolean;
  outcome?: Schemas["WhatIfReply"];
  error: unknown;
}

export function Consequences({ asked, outcome, error }: Props) {
  const effects = outcome?.effects.toSorted((a, b) => b.stranded - a.stranded) ?? [];
  const waiting = outcome?.waiting.reduce((sum, each) => sum + each.count, 0) ?? 0;
  const totals = (
    <Group component="span" gap={6}>
      {FATES.map(({ field, says, tone, icon }) => {
        const total = effects.reduce((sum, effect) => sum + effect[field], 0);
        return (
          total > 0 && <Tag key={field} tone={tone} icon={icon}>{`${number(total)} ${says}`}</Tag>
        );
      })}
      {waiting > 0 && <Tag tone="warn" icon={Clock}>{`${number(waiting)} would still wait`}</Tag>}
    </Group>
  );
  return (
    <Panel title="What would happen" hint={totals} flush>
      {/* biome-ignore lint/a11y/noNoninteractiveTabindex: the keyboard must be able to scroll it */}
      <div className={bench.scroll} data-padded tabIndex={0}>
        <Refusal error={error} title="These changes cannot be tried" />
        {!asked && (
          <Empty icon={GitFork} title="Add, change or remove nodes">
            You will see which work would start, move or be left with nowhere to go.
          </Empty>
        )}
        {asked && !outcome && !error && <Loading what="the outcome" />}
        {outcome && effects.length === 0 && (
          <Callout>No work would start, move or be stranded.</Callout>
        )}
        {effects.length > 0 && (
          <Part title="Instances">
            <DataTable
              label="Effects"
              rows={effects}
              columns={COLUMNS}
              rowKey={({ namespace, job, group }) => `${namespace} ${job} ${group}`}
              maxHeight={250}
            />
          </Part>
        )}
        {outcome && outcome.plans.length > 0 && <PlanList plans={outcome.plans} />}
        {outcome && outcome.waiting.length + outcome.untried > 0 && <StillWaiting {...outcome} />}
      </div>
    </Panel>
  );
}
