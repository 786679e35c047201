import { Button } from "@mantine/core";
import { useSessionStorage } from "@mantine/hooks";
import { useMutation } from "@tanstack/react-query";
import { Download, Scale } from "lucide-react";
import { useMemo, useState } from "react";
import { Link } from "react-router";
import { http } from "../api/client";
import { usePreview } from "../api/usePreview";
import { useMay } from "../app/session";
import type { Cluster } from "../live/cluster";
import { WithCluster } from "../live/live";
import { PlanMap } from "../plan/PlanMap";
import bench from "../plan/workbench.module.css";
import { download } from "../ui/files";
import { Hint, Page, Panel } from "../ui/Page";
import { toastFailure } from "../ui/toast";
import { Consequences } from "./Consequences";
import { ScenarioPane } from "./ScenarioPane";
import { after, before, type Change, requestOf } from "./scenario";

export function WhatIfPage() {
  const [changes, setChanges] = useSessionStorage<Change[]>({
    key: "bayplan what-if",
    defaultValue: [],
    getInitialValueInEffect: false,
  });
  const exporting = useMutation({
    mutationFn: () =>
      http.POST("/api/what-if/export", { body: requestOf(changes), parseAs: "text" }),
    onSuccess: ({ data }) => download("cluster.hcl", data ?? ""),
    onError: toastFailure,
  });
  const actions = (
    <>
      {useMay("operator") && (
        <Button
          variant="default"
          component={Link}
          to="/what-if/rebalance"
          leftSection={<Scale size={13} />}
        >
          Rebalance
        </Button>
      )}
      <Button
        variant="default"
        title="The cluster with these changes, for bayplan simulate"
        leftSection={<Download size={13} />}
        loading={exporting.isPending}
        onClick={() => exporting.mutate()}
      >
        Export the cluster file
      </Button>
    </>
  );
  return (
    <Page
      title="What if"
      beside={<Hint>A scratch copy. Nothing real changes.</Hint>}
      actions={actions}
      fill
    >
      <WithCluster>
        {(cluster) => <Bench cluster={cluster} changes={changes} onChange={setChanges} />}
      </WithCluster>
    </Page>
  );
}

interface Props {
  cluster: Cluster;
  changes: Change[];
  onChange(changes: Change[]): void;
}

function Bench({ cluster, changes, onChange }: Props) {
  const { nodes, units } = cluster;
  const [selected, select] = useState("");
  const request = useMemo(() => (changes.length > 0 ? requestOf(changes) : undefined), [changes]);
  const preview = usePreview("what if", request, async (body, signal) => {
    const { data } = await http.POST("/api/what-if", { body, signal });
    return { data: data && { ...data, removed: body.remove ?? [] } };
  });
  const outcome = request && preview.data;
  const sides = useMemo(
    () => ({
      Before: () => (outcome ? before(nodes, outcome) : nodes),
      After: () => (outcome ? after(nodes, outcome) : nodes),
    }),
    [nodes, outcome],
  );
  return (
    <div className={bench.bench}>
      <Panel title="Changes to the nodes" flush className={bench.input}>
        <ScenarioPane
          cluster={cluster}
          changes={changes}
          selected={selected}
          onSelect={select}
          onChange={onChange}
        />
      </Panel>
      <Panel flush className={bench.map}>
        <PlanMap sides={sides} units={units} selected={selected} onSelect={select} />
      </Panel>
      <Consequences asked={request !== undefined} outcome={outcome} error={preview.error} />
    </div>
  );
}
