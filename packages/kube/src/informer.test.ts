// The decisions of an informer and a controller. e2e/kube tests lists and watches against a real API server.
import { type ConfigMap, ConfigMaps } from "@nodeyard/types";
import { describe, expect, it, onTestFinished, vi } from "vitest";
import type { Client } from "./client.ts";
import { Controller } from "./controller.ts";
import { ApiError } from "./errors.ts";
import { Informer, type InformerOptions } from "./informer.ts";
import { whenAborted } from "./timing.ts";
import type { WatchEvent, WatchOptions } from "./watch.ts";

const log = { debug() {}, info() {}, warn() {}, error() {} };
const buildMap = (name: string, colour = "red"): ConfigMap => ({ metadata: { name }, data: { colour } });
const waitFor = (condition: () => unknown) => vi.waitUntil(condition, { interval: 1, timeout: 30_000 });

function runUntilTestEnds(runnable: { run(signal: AbortSignal): Promise<void> }) {
  const stop = new AbortController();
  const running = runnable.run(stop.signal);
  onTestFinished(() => (stop.abort(), running));
}

/** Its first list has `a` and `b`. */
async function startInformer<Index extends string = never>(options: Partial<InformerOptions<ConfigMap, Index>> = {}) {
  const page = { items: [buildMap("a"), buildMap("b")], resourceVersion: "10" };
  const watches: (WatchOptions<ConfigMap> & { end(): void; fail(error: Error): void })[] = [];
  const client = {
    route: async () => ({ watches }),
    listPages: () => [structuredClone(page)],
    watch: (_: unknown, __: unknown, watch: WatchOptions<ConfigMap>) =>
      new Promise<void>((end, fail) => {
        watches.push({ ...watch, end, fail });
        watch.onOpen();
        void whenAborted(watch.signal).then(end);
      }),
  };
  const informer = new Informer(client as unknown as Client, ConfigMaps, { log, ...options });
  const changes: string[] = [];
  informer.onChange(({ key, before, after }) => changes.push(`${before ? (after ? "~" : "-") : "+"}${key}`));
  runUntilTestEnds(informer);
  await waitFor(() => watches[0]);
  const emit = (type: WatchEvent<ConfigMap>["type"], object: ConfigMap) => watches.at(-1)!.onEvent({ type, object });
  return { informer, page, watches, changes, emit };
}

describe("an informer", () => {
  it("indexes objects after trimming them, and follows an indexed value", async () => {
    const { informer, emit } = await startInformer({
      trim: ({ metadata, data }) => ({ metadata: { ...metadata, labels: data } }),
      indexes: { colour: ({ metadata }) => [metadata.labels?.colour] },
    });
    const listNames = (colour: string) => informer.byIndex("colour", colour).map(({ metadata }) => metadata.name);
    expect([listNames("red"), informer.get("a")?.data]).toEqual([["a", "b"], undefined]);
    emit("MODIFIED", buildMap("a", "blue"));
    emit("DELETED", buildMap("b"));
    expect([listNames("red"), listNames("blue")]).toEqual([[], ["a"]]);
  });

  it("keeps an object that it cannot trim or index, and goes on", async () => {
    const getColour = ({ data }: ConfigMap) => {
      if (data?.colour === "odd") throw new Error("not a colour");
      return data?.colour;
    };
    const { informer, changes, emit } = await startInformer({
      trim: (map) => buildMap(map.metadata.name, getColour(map)),
      indexes: { colour: (map) => [getColour(map)] },
    });
    emit("MODIFIED", buildMap("a", "odd"));
    emit("ADDED", buildMap("c"));
    expect(changes).toEqual(["+a", "+b", "~a", "+c"]);
    expect([informer.get("a")?.data, informer.byIndex("colour", "red").length]).toEqual([{ colour: "odd" }, 2]);
    emit("DELETED", buildMap("a", "odd"));
    expect(informer.size).toBe(2);
  });

  it("calls the other handlers when one throws, and a key's handler only for that key", async () => {
    const { informer, emit } = await startInformer();
    const handler = vi.fn();
    informer.onKey("b", () => JSON.parse(""));
    informer.onKey("b", handler);
    for (const name of ["a", "b"]) emit("MODIFIED", buildMap(name, "blue"));
    expect(handler).toHaveBeenCalledTimes(1);
  });

  it("resumes a watch that has ended normally from its last bookmark", async () => {
    const { page, watches, changes, emit } = await startInformer();
    page.items = [];
    emit("BOOKMARK", { metadata: { name: "", resourceVersion: "12" } });
    watches[0]!.end();
    await waitFor(() => watches[1]);
    expect([watches[1]!.resourceVersion, changes]).toEqual(["12", ["+a", "+b"]]);
  });

  it.each([
    { code: 410, resourceVersion: "11", expected: [] },
    { code: 500, resourceVersion: "9", expected: [500, "outage", undefined] },
  ])("lists again after a $code, and reports only the differences", async ({ code, resourceVersion, expected }) => {
    const { informer, page, watches, changes } = await startInformer();
    const states: unknown[] = [];
    informer.onStateChange(() => states.push((informer.failure as ApiError | undefined)?.code));
    informer.onOutageEnd(() => states.push("outage"));
    Object.assign(page, { items: [buildMap("b"), buildMap("c")], resourceVersion });
    watches[0]!.fail(new ApiError("WATCH /x", code, {}));
    await waitFor(() => watches[1]);
    expect([changes, states, informer.isCurrent]).toEqual([["+a", "+b", "+c", "-a"], expected, true]);
  });
});

describe("a controller", () => {
  it("retries a failed key, requeues one that asks, and never works on one key twice at once", async () => {
    const { informer } = await startInformer();
    const calls: Record<string, number> = { a: 0, b: 0 };
    const active = new Set<string>();
    let overlaps = 0;
    const controller: Controller = new Controller({
      name: "test",
      log,
      async reconcile(key) {
        if (active.has(key)) overlaps++;
        active.add(key);
        if (++calls[key]! === 1) controller.enqueue(key);
        await new Promise(setImmediate);
        active.delete(key);
        if (calls[key]! >= 4) return undefined;
        if (key === "a") throw new Error("not yet");
        return { afterMs: 1 };
      },
    }).watch(informer);
    runUntilTestEnds(controller);
    await waitFor(() => calls.a! >= 4 && calls.b! >= 4);
    expect(overlaps).toBe(0);
  });

  it("reconciles the keys that an object maps to before and after a change", async () => {
    const { informer, emit } = await startInformer();
    const keys: string[] = [];
    const reconcile = async (key: string) => void keys.push(key);
    const mapToKeys = ({ metadata, data }: ConfigMap) => [metadata.name === "a" ? data?.colour : undefined];
    runUntilTestEnds(new Controller({ name: "test", log, reconcile }).watch(informer, mapToKeys));
    await waitFor(() => keys[0]);
    emit("MODIFIED", buildMap("a", "blue"));
    await waitFor(() => keys[2]);
    expect(keys.sort()).toEqual(["blue", "red", "red"]);
  });
});
