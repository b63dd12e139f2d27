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

it("gives up work on a silent cluster, and starts none until it answers", async () => {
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

it("waits for slow work on a cluster that answers, even with a refusal", async () => {
  const { cluster, reachability } = setUp();
  cluster.answer = () => Promise.reject(new Error("403"));
  const slow = () => vi.waitUntil(() => cluster.probes > 3 && "done");
  expect(await reachability.guard(slow)).toBe("done");
});
