import {
  type Client,
  type Fence,
  LeaderElector,
  LeadershipLost,
  Ledger,
  readReservations,
  whenAborted,
} from "@nodeyard/kube";
import { ConfigMaps, Leases } from "@nodeyard/types";
import { describe, expect, it } from "vitest";
import { createTestClient, createUniqueName, labForFile, runUntilTestEnds } from "../support/lab.ts";
import { linkTo } from "../support/link.ts";

const lab = await labForFile();
const cluster = await lab.addCluster("api", { kind: "api-only" });
const admin = cluster.client;
const timing = { leaseSeconds: 4, renewDeadlineMs: 2500, retryMs: 200 };
const ref = (prefix: string) => ({ namespace: "default", name: createUniqueName(prefix) });

function startCandidate(
  client: Client,
  lease: { namespace: string; name: string },
  identity: string,
  events: string[],
) {
  const state: { fence?: Fence; outcome?: unknown } = {};
  const stop = runUntilTestEnds((signal) =>
    new LeaderElector(client, { lease, identity, log: lab.log, timing })
      .run(signal, async (fence) => {
        state.fence = fence;
        events.push(`${identity} leads`);
        await Promise.race([whenAborted(signal), whenAborted(fence.signal)]);
        events.push(`${identity} stops`);
      })
      .catch((error) => (state.outcome = error)),
  );
  return Object.assign(state, { stop });
}

describe("a leader", () => {
  it("is alone for as long as it renews, and releases the Lease when it stops", async () => {
    const [lease, events] = [ref("lease"), [] as string[]];
    const first = startCandidate(admin, lease, "first", events);
    await expect.poll(() => events).toEqual(["first leads"]);
    startCandidate(admin, lease, "second", events);
    const heldForMs = async () => {
      const { spec } = (await admin.get(Leases, lease))!;
      return Date.parse(spec!.renewTime!) - Date.parse(spec!.acquireTime!);
    };
    await expect.poll(heldForMs).toBeGreaterThan(5000);
    await first.stop();
    await expect.poll(() => events).toEqual(["first leads", "first stops", "second leads"]);
    expect((await admin.get(Leases, lease))?.spec).toMatchObject({ holderIdentity: "second", leaseTransitions: 1 });
  });

  it("that cannot renew stops writing before its Lease ends, also to a cluster that it still reaches", async () => {
    const [lease, events] = [ref("lease"), [] as string[]];
    const link = await linkTo(cluster);
    const first = startCandidate(await createTestClient(lab, link.kubeconfig), lease, "first", events);
    await expect.poll(() => events).toEqual(["first leads"]);
    const writer = admin.withFence(first.fence!);
    await writer.create(ConfigMaps, { metadata: ref("allowed") });

    startCandidate(admin, lease, "second", events);
    link.cut();
    await expect.poll(() => events).toEqual(["first leads", "first stops", "second leads"]);
    const metadata = ref("late");
    await expect(writer.create(ConfigMaps, { metadata })).rejects.toThrow(LeadershipLost);
    expect(await writer.get(ConfigMaps, metadata)).toBeUndefined();
    expect(first.outcome).toBeInstanceOf(LeadershipLost);
  });

  it("that was paused past its deadline cannot write before its timers have run", async () => {
    const events: string[] = [];
    const only = startCandidate(admin, ref("lease"), "only", events);
    await expect.poll(() => events).toEqual(["only leads"]);
    // Blocks the whole thread, as a stopped process or a long garbage collection would.
    while (only.fence!.remainingMs() > 0) Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 100);
    expect(only.fence!.signal.aborted).toBe(false);

    const metadata = ref("late");
    await expect(admin.withFence(only.fence!).create(ConfigMaps, { metadata })).rejects.toThrow(/leader|Lease/);
    expect(await admin.get(ConfigMaps, metadata)).toBeUndefined();
  });
});

describe("a ledger", () => {
  const machine = { account: "pool", resources: { nodes: 1, cpu: 4 } };

  it("holds a limit exactly against writers that know nothing of each other", async () => {
    const name = ref("ledger");
    const ledgers = Array.from({ length: 4 }, () => new Ledger(admin, name));
    const refusals = await Promise.all(
      Array.from({ length: 60 }, (_, n) => ledgers[n % 4]!.reserve(`m${n}`, machine, { cpu: 30 })),
    );
    expect(refusals.filter((refusal) => refusal === undefined)).toHaveLength(7);
    expect(readReservations(await admin.get(ConfigMaps, name)).size).toBe(7);
  });
});
