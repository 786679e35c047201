import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { LiveStore } from "./store";
import { deltaOf, mapOf } from "./testing";

class Socket extends EventTarget {
  readyState = 1;
  sent: unknown[] = [];
  send = (text: string) => this.sent.push(JSON.parse(text));
  close = () => (this.readyState = 3);
  emit = (type: string) => this.dispatchEvent(new Event(type));
  deliver = (frame: object) =>
    this.dispatchEvent(new MessageEvent("message", { data: JSON.stringify(frame) }));
}

async function connected() {
  const sockets: Socket[] = [];
  const server = {
    fetchMap: vi.fn(async () => mapOf([{ name: "a" }], [], 5)),
    openSocket: () => sockets[sockets.push(new Socket()) - 1] as unknown as WebSocket,
    onChange: vi.fn(),
    onDrop: vi.fn(),
  };
  const store = new LiveStore(server);
  await store.connect();
  const socket = () => sockets.at(-1) as Socket;
  socket().emit("open");
  socket().deliver(deltaOf(5, mapOf([], [], 5)));
  return { store, server, socket, names: () => store.state.cluster?.nodes.map(({ name }) => name) };
}

beforeEach(() => void vi.useFakeTimers());
afterEach(() => void vi.useRealTimers());

test("after a drop it resumes from the last revision that it applied", async () => {
  const { store, server, socket } = await connected();
  store.watch("a", () => {});
  socket().deliver(deltaOf(5, mapOf([{ name: "b" }], [], 7)));
  socket().emit("close");
  expect(store.state.connection).toBe("dropped");

  await vi.advanceTimersByTimeAsync(1000);
  socket().emit("open");
  expect(socket().sent).toEqual([
    { type: "resume", since: 7 },
    { type: "watch", node: "a" },
  ]);
  expect(server.fetchMap).toHaveBeenCalledTimes(1);
});

test("a delta that would skip a revision is not applied", async () => {
  const { socket, names } = await connected();
  socket().deliver(deltaOf(6, mapOf([{ name: "b" }], [], 7)));
  expect(names()).toEqual(["a"]);
});

test("a reload fetches the map again, and goes on trying until it can", async () => {
  const { server, socket, names } = await connected();
  server.fetchMap.mockRejectedValueOnce(new Error("away"));
  server.fetchMap.mockResolvedValueOnce(mapOf([{ name: "z" }], [], 2));
  socket().deliver({ type: "reload" });
  await vi.advanceTimersByTimeAsync(1000);
  expect(names()).toEqual(["z"]);
});

test("a quiet socket is kept while it answers, and given up when it does not", async () => {
  const { store, socket } = await connected();
  await vi.advanceTimersByTimeAsync(15_000);
  expect(socket().sent).toHaveLength(2);
  socket().deliver(deltaOf(5, mapOf([], [], 5)));
  await vi.advanceTimersByTimeAsync(29_000);
  expect(store.state.connection).toBe("live");
  await vi.advanceTimersByTimeAsync(1000);
  expect(store.state.connection).toBe("dropped");
});
