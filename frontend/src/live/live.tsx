import { type ReactNode, useSyncExternalStore } from "react";
import { http, recheckLogin, refreshQueries, type Schemas } from "../api/client";
import { jobColour } from "../theme/jobColour";
import { Failed, Loading } from "../ui/states";
import type { Cluster } from "./cluster";
import { type LiveState, LiveStore } from "./store";

const LEAST_PAUSE_MS = 250;

/** Runs `work` at once, or again after the current run. A slow run earns as long a pause. */
function coalesced(work: () => Promise<void>): () => void {
  let running = false;
  let wanted = false;
  return async () => {
    wanted = true;
    if (running) return;
    running = true;
    while (wanted) {
      wanted = false;
      const start = performance.now();
      await work();
      const pause = Math.max(LEAST_PAUSE_MS, performance.now() - start);
      await new Promise((resolve) => setTimeout(resolve, pause));
    }
    running = false;
  };
}

async function fetchMap() {
  const map = (await http.GET("/api/map")).data as Schemas["ClusterMap"];
  // Dealing the colours now gives a job the same one whichever page is opened first.
  for (const { family } of map.groups) jobColour(family);
  return map;
}

export const live = new LiveStore({
  fetchMap,
  openSocket: () => new WebSocket(`${origin.replace(/^http/, "ws")}/api/live`),
  onChange: coalesced(refreshQueries),
  onDrop: recheckLogin,
});

function useLive<Key extends keyof LiveState>(key: Key): LiveState[Key] {
  return useSyncExternalStore(live.subscribe, () => live.state[key]);
}

/** Undefined until the map has arrived. */
export const useCluster = () => useLive("cluster");
export const useUsage = () => useLive("usage");
export const useConnection = () => useLive("connection");

export function WithCluster({ children }: { children(cluster: Cluster): ReactNode }) {
  const cluster = useCluster();
  const error = useLive("error");
  if (cluster) return children(cluster);
  if (error) return <Failed what="the cluster" error={error} retry={live.connect} />;
  return <Loading what="the cluster" />;
}
