import { NativeSelect, type NativeSelectProps, SegmentedControl, Text } from "@mantine/core";
import { useDeferredValue, useMemo } from "react";
import type { Cluster } from "../live/cluster";
import { useCluster, useUsage, WithCluster } from "../live/live";
import { NoMatches, NoNodes } from "../nodes/empty";
import { NodeTable } from "../nodes/NodeTable";
import { SyntheticTag } from "../nodes/SyntheticTag";
import { Hint, Page, Panel } from "../ui/Page";
import { useUrlState } from "../ui/useUrlState";
import { ClusterMap } from "./ClusterMap";
import { colourings, parseColouring } from "./colouring";
import { groupings } from "./grouping";
import { Inspector } from "./Inspector";
import { Legend } from "./Legend";
import styles from "./map.module.css";
import { NodeSearch } from "./NodeSearch";
import { census, SummaryFigures } from "./SummaryFigures";
import { jobsSought, searchNodes, term } from "./search";

/** Beyond this, the colours of jobs are too small to read, so the map opens on load. */
const MOST_NODES_BY_JOB = 600;

export function MapPage() {
  const cluster = useCluster();
  if (cluster?.nodes.length) return <Fleet cluster={cluster} />;
  return (
    <Page title="Cluster map" fill>
      <WithCluster>{() => <NoNodes />}</WithCluster>
    </Page>
  );
}

function Fleet({ cluster }: { cluster: Cluster }) {
  const { units } = cluster;
  const usage = useUsage();
  const [typed, setQuery] = useUrlState("q");
  const query = useDeferredValue(typed);
  const nodes = useMemo(() => searchNodes(cluster.nodes, query), [cluster.nodes, query]);
  const emphasis = useMemo(() => jobsSought(query), [query]);
  const byJob = emphasis || cluster.nodes.length <= MOST_NODES_BY_JOB;

  const [groupBy, setGroupBy] = useUrlState("group", "datacenter");
  const [colour, setColour] = useUrlState("colour", byJob ? "job" : "booked");
  const [view, setView] = useUrlState("view", "map");
  const [selected, select] = useUrlState("node");
  const colouring = useMemo(() => parseColouring(colour), [colour]);
  const groups = useMemo(() => groupings(cluster.nodes), [cluster.nodes]);
  const colours = useMemo(() => colourings(cluster.nodes), [cluster.nodes]);
  const inspected = cluster.byName.get(selected);
  const showsMap = view === "map" && nodes.length > 0;

  return (
    <Page
      title="Cluster map"
      beside={<Hint>{census(nodes, cluster.nodes.length)}</Hint>}
      actions={usage.synthetic && <SyntheticTag />}
      fill
    >
      <SummaryFigures nodes={nodes} usage={usage} onSelect={select} />
      <Panel flush className={styles.board}>
        <div className={styles.toolbar}>
          <NodeSearch value={typed} onChange={setQuery} />
          <div className={styles.choices}>
            {view === "map" && (
              <>
                <Choice name="Group by" data={groups} value={groupBy} onPick={setGroupBy} />
                <Choice name="Colour by" data={colours} value={colour} onPick={setColour} />
              </>
            )}
            <SegmentedControl aria-label="View" data={VIEWS} value={view} onChange={setView} />
          </div>
        </div>
        <div className={styles.stage}>
          {nodes.length === 0 && <NoMatches onClear={() => setQuery("")} />}
          {showsMap && (
            <ClusterMap
              nodes={nodes}
              units={units}
              usage={usage}
              groupBy={groupBy}
              colouring={colouring}
              emphasis={emphasis}
              selected={selected}
              onSelect={select}
            />
          )}
          {!showsMap && nodes.length > 0 && <NodeTable nodes={nodes} />}
          {inspected && (
            <Inspector node={inspected} units={units} usage={usage} onClose={() => select("")} />
          )}
        </div>
        {showsMap && (
          <Legend
            nodes={nodes}
            colouring={colouring}
            emphasis={emphasis}
            measured={
              usage.nodes.size > 0 && colouring.by === "job" && nodes.length <= MOST_NODES_BY_JOB
            }
            onPickJob={(job) => setQuery(term("job", job))}
          />
        )}
      </Panel>
    </Page>
  );
}

const VIEWS = [
  { value: "map", label: "Map" },
  { value: "table", label: "Table" },
];

function Choice({ name, onPick, ...rest }: NativeSelectProps & { onPick(value: string): void }) {
  return (
    <Text component="label" size="xs" c="dimmed" className={styles.choice}>
      {name}
      <NativeSelect
        {...rest}
        aria-label={name}
        onChange={(event) => onPick(event.currentTarget.value)}
      />
    </Text>
  );
}
