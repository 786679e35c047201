import type { Schemas } from "../api/client";
import { type Cluster, changed, clusterOf } from "./cluster";
import { usageOf } from "./columns";
import { NO_USAGE, type Usage } from "./model";

type ServerFrame = Schemas["ServerFrame"];
type OnSample = (sample: Schemas["UsageSample"]) => void;

export interface LiveState {
  cluster?: Cluster;
  usage: Usage;
  connection: "connecting" | "live" | "dropped";
  /** Why the map could not be fetched. */
  error?: unknown;
}

export interface Server {
  fetchMap(): Promise<Schemas["ClusterMap"]>;
  openSocket(): WebSocket;
  onChange(): void;
  onDrop(): void;
}

const FIRST_RETRY_MS = 250;
const LONGEST_RETRY_MS = 5000;
const QUIET_MS = 15_000;

/**
 * Keeps the cluster current: one fetch of the map, then the socket's deltas.
 * Every socket starts from the revision held here, so a drop delays changes and loses none.
 */
export class LiveStore {
  state: LiveState = { usage: NO_USAGE, connection: "connecting" };
  private readonly listeners = new Set<() => void>();
  private socket?: WebSocket;
  private attempt = new AbortController();
  private timer?: ReturnType<typeof setTimeout>;
  private retryMs = FIRST_RETRY_MS;
  private mapIsStale = true;
  private watched?: { node: string; onSample: OnSample };

  constructor(private readonly server: Server) {}

  subscribe = (listener: () => void) => {
    this.listeners.add(listener);
    return () => void this.listeners.delete(listener);
  };

  connect = async (): Promise<void> => {
    this.disconnect();
    const { signal } = this.attempt;
    try {
      const map = this.mapIsStale && (await this.server.fetchMap());
      if (signal.aborted) return;
      if (map) this.set({ cluster: clusterOf(map), error: undefined });
      this.mapIsStale = false;
    } catch (error) {
      if (!signal.aborted) this.drop({ error });
      return;
    }
    this.socket = this.server.openSocket();
    this.socket.addEventListener("open", () => this.greet(), { signal });
    this.socket.addEventListener("close", () => this.drop(), { signal });
    this.socket.addEventListener("message", ({ data }) => this.receive(JSON.parse(data)), {
      signal,
    });
    this.expectFrame();
  };

  disconnect = (): void => {
    this.attempt.abort();
    this.attempt = new AbortController();
    clearTimeout(this.timer);
    this.socket?.close();
    this.socket = undefined;
  };

  /** Asks for a node's usage every second, until the returned function is called. */
  watch(node: string, onSample: OnSample): () => void {
    this.watched = { node, onSample };
    this.sendWatch();
    return () => {
      this.watched = undefined;
      this.sendWatch();
    };
  }

  private get revision(): number {
    return this.state.cluster?.revision ?? 0;
  }

  private receive(frame: ServerFrame): void {
    this.expectFrame();
    if (frame.type === "delta") this.advance(frame);
    else if (frame.type === "reload") this.reload();
    else if (frame.type === "usage") this.set({ usage: usageOf(frame.usage) });
    else if (frame.type === "error") console.error(frame.message);
    else if (frame.node === this.watched?.node) this.watched.onSample(frame.sample);
  }

  private advance(frame: Schemas["DeltaFrame"]): void {
    const { cluster, connection } = this.state;
    // This can only be the echo of a `resume` that crossed a delta. The next one will fit.
    if (!cluster || frame.since > cluster.revision) return;
    const news = frame.changed.revision > cluster.revision;
    this.retryMs = FIRST_RETRY_MS;
    this.set({ cluster: news ? changed(cluster, frame) : cluster, connection: "live" });
    if (news || connection === "dropped") this.server.onChange();
  }

  private reload(): void {
    this.mapIsStale = true;
    this.connect().then(this.server.onChange);
  }

  /** A broken network closes nothing, so a quiet socket is asked for a frame, then given up. */
  private expectFrame(): void {
    clearTimeout(this.timer);
    this.timer = setTimeout(() => {
      this.send({ type: "resume", since: this.revision });
      this.timer = setTimeout(() => this.drop(), QUIET_MS);
    }, QUIET_MS);
  }

  private drop(why: Partial<LiveState> = {}): void {
    this.disconnect();
    this.set({ connection: "dropped", ...why });
    // The jitter keeps every open tab from returning at once after a restart.
    this.timer = setTimeout(this.connect, this.retryMs * (0.75 + Math.random() / 2));
    this.retryMs = Math.min(LONGEST_RETRY_MS, this.retryMs * 2);
    this.server.onDrop();
  }

  private greet(): void {
    this.send({ type: "resume", since: this.revision });
    if (this.watched) this.sendWatch();
  }

  private sendWatch(): void {
    this.send({ type: "watch", node: this.watched?.node ?? null });
  }

  private send(frame: Schemas["ClientFrame"]): void {
    if (this.socket?.readyState === 1) this.socket.send(JSON.stringify(frame));
  }

  private set(part: Partial<LiveState>): void {
    this.state = { ...this.state, ...part };
    for (const listener of this.listeners) listener();
  }
}
