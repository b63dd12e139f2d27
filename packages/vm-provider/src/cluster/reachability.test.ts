import { type Client, whenAborted } from "@nodeyard/kube";
import { expect, it, vi } from "vitest";
import { Reachability } from "./reachability.ts";

function setUp() {
  const cluster = { answer: undefined as (() => Promise<undefined>) | undefined, probes: 0 };
  const get = (_: unknown, __: unknown, { signal }: { signal: AbortSignal }) => {
    cluster.probes++;
    return cluster.answer?.() ?? new Promise((_, reject) => signal.addEventListener("abort", reject));
  };
  const onRecovery = vi.fn<() => void>();
  const reachability = new Reachability({ get } as unknown as Client, { slowMs: 1, probeTimeoutMs: 10, onRecovery });
  return { cluster, reachability, onRecovery };
}

it("abandons work on an unresponsive cluster, and starts none until it responds", async () => {
  const { cluster, reachability, onRecovery } = setUp();
  const [build, next] = [new AbortController(), vi.fn<() => Promise<string>>().mockResolvedValue("done")];
  await expect(reachability.guard(() => whenAborted(build.signal), "vm")).rejects.toThrow("time out");
  cluster.answer = () => Promise.resolve(undefined);
  await expect(reachability.guard(next)).rejects.toThrow("time out");
  await expect.poll(() => onRecovery.mock.calls).toHaveLength(1);

  await expect(reachability.guard(next, "vm")).rejects.toThrow("still in flight");
  expect(next).not.toHaveBeenCalled();
  expect(await reachability.guard(next, "other")).toBe("done");
  build.abort();
  await expect.poll(() => reachability.guard(next, "vm")).toBe("done");
});

it("waits for slow work on a cluster that responds, even with an error", async () => {
  const { cluster, reachability } = setUp();
  cluster.answer = () => Promise.reject(new Error("403"));
  const slow = () => vi.waitUntil(() => cluster.probes > 3 && "done");
  expect(await reachability.guard(slow)).toBe("done");
});

it("passes on the error of quick work, without a probe", async () => {
  const { cluster, reachability } = setUp();
  await expect(reachability.guard(() => Promise.reject(new Error("refused")))).rejects.toThrow("refused");
  expect(cluster.probes).toBe(0);
});
