import { type Client, LeadershipLost } from "@nodeyard/kube";
import { expect, it, vi } from "vitest";
import { runLeaderElection } from "./leadership.ts";

/** The Lease is always free. */
const store = async (_: unknown, lease: object) => lease;
const client = {
  get: async () => undefined,
  create: store,
  update: store,
  withFence: () => "fenced",
} as unknown as Client;

function run(work: Parameters<typeof runLeaderElection>[1], signal = new AbortController().signal) {
  const log = { debug() {}, info() {}, warn: vi.fn(), error() {} };
  const lease = { namespace: "team", name: "lease" };
  return runLeaderElection({ host: client, tenant: client, lease, log, signal }, work).then(() => log.warn.mock.calls);
}

it("starts another term after a lost Lease, with fenced clients", async () => {
  const work = vi.fn().mockRejectedValueOnce(new LeadershipLost("expired")).mockResolvedValue(undefined);
  expect(await run(work)).toEqual([[{ reason: "expired" }, "no longer leading"]]);
  expect(work).toHaveBeenNthCalledWith(2, expect.objectContaining({ host: "fenced", tenant: "fenced" }));
});

it("starts no term after the signal has aborted", async () => {
  const stop = new AbortController();
  const work = vi.fn(async () => {
    stop.abort();
    throw new LeadershipLost("expired");
  });
  await run(work, stop.signal);
  expect(work).toHaveBeenCalledTimes(1);
});

it("passes any other error on", async () => {
  await expect(run(() => Promise.reject(new Error("broken")))).rejects.toThrow("broken");
});
