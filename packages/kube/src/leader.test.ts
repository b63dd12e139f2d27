// The decisions of an election. e2e/kube tests its deadlines against a real API server.
import type { Lease } from "@nodeyard/types";
import { expect, it, vi } from "vitest";
import type { Client } from "./client.ts";
import { ApiError } from "./errors.ts";
import { LeaderElector, LeadershipLost, takeOverLease } from "./leader.ts";
import { whenAborted } from "./timing.ts";

const ref = { namespace: "team", name: "lease" };
const log = { debug() {}, info() {}, warn() {}, error() {} };
const heldByOther = { holderIdentity: "other", leaseDurationSeconds: 3600, leaseTransitions: 4 };

function createElector(spec?: Lease["spec"]) {
  const state: { lease?: Lease } = { lease: spec && { metadata: ref, spec } };
  const get = vi.fn(async () => state.lease);
  const write = vi.fn(async (_: unknown, lease: Lease) => {
    const { resourceVersion } = lease.metadata;
    if (resourceVersion !== state.lease?.metadata.resourceVersion) throw new ApiError("PUT /x", 409, {});
    return (state.lease = { ...lease, metadata: { ...ref, resourceVersion: `${resourceVersion}+` } });
  });
  const client = { get, create: write, update: write } as unknown as Client;
  const timing = { leaseSeconds: 3600, renewDeadlineMs: 3_000_000, retryMs: 1 };
  return { state, get, write, client, elector: new LeaderElector(client, { lease: ref, identity: "me", log, timing }) };
}

it.each([
  ["a missing Lease", undefined, 0],
  ["a released Lease", { ...heldByOther, holderIdentity: "" }, 5],
  ["an expired Lease", { ...heldByOther, leaseDurationSeconds: 0 }, 5],
  ["its own Lease", { ...heldByOther, holderIdentity: "me" }, 4],
])("acquires %s, and releases it afterwards", async (_, spec, leaseTransitions) => {
  const { elector, state } = createElector(spec);
  await elector.run(new AbortController().signal, async () => {
    expect(state.lease?.spec).toMatchObject({ holderIdentity: "me", leaseDurationSeconds: 3600, leaseTransitions });
  });
  expect(state.lease?.spec?.holderIdentity).toBe("");
});

it("waits for another holder, also after its Lease is deleted, until the signal aborts", async () => {
  const { elector, get, write } = createElector();
  const [stop, lead] = [new AbortController(), vi.fn()];
  get
    .mockResolvedValueOnce({ metadata: ref, spec: heldByOther })
    .mockResolvedValueOnce(undefined)
    .mockImplementationOnce(async () => void stop.abort());
  await elector.run(stop.signal, lead);
  expect([get, write, lead].map(({ mock }) => mock.calls.length)).toEqual([3, 0, 0]);
});

it("ends its term when another process takes the Lease, and leaves that Lease alone", async () => {
  const { elector, state } = createElector();
  const running = elector.run(new AbortController().signal, async (fence) => {
    state.lease = { metadata: ref, spec: heldByOther };
    await whenAborted(fence.signal);
    expect(fence.remainingMs()).toBe(0);
  });
  await expect(running).rejects.toBeInstanceOf(LeadershipLost);
  expect(state.lease?.spec).toEqual(heldByOther);
});

it("takes over a Lease after a conflict", async () => {
  const { client, write, state } = createElector();
  write.mockRejectedValueOnce(new ApiError("POST /x", 409, {}));
  await takeOverLease(client, ref, { identity: "hook", leaseSeconds: 60 });
  expect(state.lease?.spec).toMatchObject({ holderIdentity: "hook", leaseDurationSeconds: 60 });
});

it("renews without reading, until the Lease has changed", async () => {
  const { elector, state, get, write } = createElector();
  await elector.run(new AbortController().signal, async () => {
    await expect.poll(() => write.mock.calls.length).toBeGreaterThan(3);
    expect(get).toHaveBeenCalledTimes(1);
    state.lease = { ...state.lease, metadata: { ...ref, resourceVersion: "edited" } };
    await expect.poll(() => state.lease?.metadata.resourceVersion).toMatch(/^edited\+/);
    expect(get).toHaveBeenCalledTimes(2);
  });
});
