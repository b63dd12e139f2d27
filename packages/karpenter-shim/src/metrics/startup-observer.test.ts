import type { Client } from "@nodeyard/kube";
import { expect, it } from "vitest";
import {
  buildSettings,
  fakeClaim,
  fakeLister,
  fakeNode,
  fakeNodeClaim,
  INITIALIZED,
  silentLog,
} from "../test-fixtures.ts";
import { StartupObserver } from "./startup-observer.ts";

const at = (seconds: number) => new Date(seconds * 1000).toISOString();

/** The NodeClaim is made at 10 s, the claim at 11 s, and the node joins at 50 s. */
function setUp() {
  const state = { now: 0, hasJoined: false, conditions: [] as string[], pods: [] as number[] | Error, reads: 0 };
  const observed: string[] = [];
  const getClaim = () =>
    fakeClaim({
      metadata: { creationTimestamp: at(11) },
      annotations: state.hasJoined ? { registeredSince: at(50) } : {},
      status: { conditions: [{ type: "Ready", status: "True", lastTransitionTime: at(20) }] },
    });
  const getNodeClaim = () => fakeNodeClaim(state.conditions, { creationTimestamp: at(10) });
  async function* listPages() {
    state.reads++;
    if (state.pods instanceof Error) throw state.pods;
    for (const time of state.pods) yield { items: [{ metadata: { creationTimestamp: at(time) } }] };
  }
  const observer = new StartupObserver(
    {
      tenant: { listPages } as unknown as Client,
      settings: buildSettings(),
      informers: {
        claims: { get: getClaim },
        nodeClaims: { get: getNodeClaim },
        nodes: fakeLister(fakeNode()),
      } as never,
      startupSeconds: {
        observe: ({ stage }: { stage: string }, seconds: number) => observed.push(`${stage} ${seconds}`),
      } as never,
      log: silentLog,
      metrics: undefined as never,
    },
    () => state.now * 1000,
  );
  const step = (now: number, change: Partial<typeof state> = {}) => {
    Object.assign(state, { now }, change);
    return observer.reconcile("m");
  };
  return { step, observed, state };
}

const READY = { hasJoined: true, conditions: INITIALIZED };
const MACHINE = ["Claiming 1", "Building 9", "Booting 30", "Joined 10"];

it("observes a machine once, with the oldest pod that gets its node", async () => {
  const { step, observed } = setUp();
  await step(12);
  expect(await step(60, READY)).toEqual({ afterMs: 1000 });
  expect(await step(61, { pods: new Error("unreachable") })).toEqual({ afterMs: 4000 });
  expect(await step(65, { pods: [55, 7, 9] })).toBeUndefined();
  await step(70, { conditions: [] });
  await step(80, READY);
  expect(observed).toEqual([...MACHINE, "Pending 3", "Total 53"]);
});

it("reads the pods of a node that none waited for three times, however often it changes", async () => {
  const { step, observed, state } = setUp();
  await step(12);
  for (let now = 60; now < 100; now++) await step(now, { ...READY, pods: [55] });
  expect([observed, state.reads]).toEqual([MACHINE, 3]);
});

it("leaves out a machine that joined under an earlier leader, even if the tenant starts its NodeClaim again", async () => {
  const { step, observed } = setUp();
  await step(100, { hasJoined: true });
  await step(110, READY);
  expect(observed).toEqual([]);
});

it("waits until the host records the join, so that the next leader will know", async () => {
  const { step, observed } = setUp();
  await step(59, { conditions: INITIALIZED });
  expect(observed).toEqual([]);
  await step(60, READY);
  expect(observed).toEqual(MACHINE);
});
