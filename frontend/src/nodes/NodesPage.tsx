import { Text } from "@mantine/core";
import { useQuery } from "@tanstack/react-query";
import { useDeferredValue, useMemo, useState } from "react";
import { http } from "../api/client";
import { useMay } from "../app/session";
import type { Cluster } from "../live/cluster";
import { useCluster, WithCluster } from "../live/live";
import type { ClusterNode } from "../live/model";
import styles from "../map/map.module.css";
import { NodeSearch } from "../map/NodeSearch";
import { census } from "../map/SummaryFigures";
import { searchNodes } from "../map/search";
import { number } from "../ui/format";
import { Hint, Page, Panel } from "../ui/Page";
import { useUrlState } from "../ui/useUrlState";
import { AddNodesButton } from "./AddNodes";
import type { Versions } from "./edit/EditNodes";
import { NoMatches, NoNodes } from "./empty";
import { NodeActions } from "./NodeActions";
import { NodeTable } from "./NodeTable";

const PAGE = 5000;

export function NodesPage() {
  const cluster = useCluster();
  if (cluster?.nodes.length) return <NodeList cluster={cluster} />;
  return (
    <Page title="Nodes" fill>
      <WithCluster>{() => <NoNodes />}</WithCluster>
    </Page>
  );
}

function NodeList({ cluster }: { cluster: Cluster }) {
  const [typed, setQuery] = useUrlState("q");
  const query = useDeferredValue(typed);
  const nodes = useMemo(() => searchNodes(cluster.nodes, query), [cluster.nodes, query]);
  const [ticked, setTicked] = useState<ReadonlySet<string>>(new Set());
  // A node that the search hides is never acted on.
  const chosen = nodes.filter(({ name }) => ticked.has(name));
  const selection = useMay("operator") ? { names: ticked, set: setTicked } : undefined;
  return (
    <Page
      title="Nodes"
      beside={<Hint>{census(nodes, cluster.nodes.length)}</Hint>}
      actions={<AddNodesButton />}
      fill
    >
      <Panel flush className={styles.board}>
        <div className={styles.toolbar}>
          <NodeSearch value={typed} onChange={setQuery} />
          {chosen.length > 0 && (
            <BulkActions nodes={chosen} onRemoved={() => setTicked(new Set())} />
          )}
        </div>
        {nodes.length > 0 ? (
          <NodeTable nodes={nodes} selection={selection} />
        ) : (
          <NoMatches onClear={() => setQuery("")} />
        )}
      </Panel>
    </Page>
  );
}

async function fetchVersions(): Promise<Versions> {
  const versions: Versions = {};
  for (let offset = 0, total = 1; offset < total; offset += PAGE) {
    const { data } = await http.GET("/api/nodes", { params: { query: { offset, limit: PAGE } } });
    for (const { name, version } of data?.items ?? []) versions[name] = version;
    total = data?.total ?? 0;
  }
  return versions;
}

function BulkActions({ nodes, onRemoved }: { nodes: ClusterNode[]; onRemoved(): void }) {
  const enabled = useMay("admin");
  const all = useQuery({ queryKey: ["node versions"], queryFn: fetchVersions, enabled }).data;
  const versions = all && Object.fromEntries(nodes.map(({ name }) => [name, all[name] ?? 0]));
  return (
    <>
      <Text size="sm" ml="auto" role="status">
        {number(nodes.length)} selected
      </Text>
      <NodeActions nodes={nodes} versions={versions} onRemoved={onRemoved} />
    </>
  );
}
