import { KeyedLock } from "@nodeyard/kube";
import type { MachineClaim, Node, NodeClaim } from "@nodeyard/types";
import { describe, expect, it } from "vitest";
import {
  buildSettings,
  createRecordingClient,
  DELETED,
  fakeClaim,
  fakeLister,
  fakeNode,
  fakeNodeClaim,
  INITIALIZED,
  silentLog,
} from "../../test-fixtures.ts";
import { GarbageCollectionController } from "./controller.ts";
import { DeletedClaimCollector } from "./deleted-claims.ts";
import { OrphanCollector } from "./orphans.ts";

interface Case {
  claims?: MachineClaim[];
  nodeClaims?: NodeClaim[];
  nodes?: Node[];
  isReserved?: boolean;
  pool?: object;
  drain?: { lostNodeTimeout?: number };
  /** What the API servers have, by kind. The rest is what the caches have. */
  live?: Record<string, object>;
}

function setUp({ claims = [], nodeClaims = [], nodes = [], isReserved = true, live, drain, pool }: Case) {
  const defaults = buildSettings(pool);
  const settings = { ...defaults, drain: { ...defaults.drain, ...drain } };
  const calls: string[] = [];
  const client = createRecordingClient(calls, { Namespace: { metadata: { uid: "cluster-uid" } }, ...live });
  const ledger = { metadata: { name: "karpenter-shim-team-ledger" }, data: isReserved ? { m: "{}" } : undefined };
  const listers = { nodeClaims: fakeLister(...nodeClaims), nodes: fakeLister(...nodes) };
  const informers = { ...listers, claims: { get: () => claims[0] }, ledgers: fakeLister(ledger) };
  const shared = { ...listers, host: client, tenant: client, settings, log: silentLog };
  const controller = new GarbageCollectionController({
    ...shared,
    informers: informers as never,
    locks: new KeyedLock(),
    metrics: undefined as never,
    ensureReservation: async () => void calls.push("ensure entry"),
    orphans: new OrphanCollector(shared),
    deletedClaims: new DeletedClaimCollector({
      ...shared,
      ledger: { release: async () => void calls.push("release entry") },
      provisioner: { wake: () => calls.push("wake") },
    }),
  });
  return { calls, reconcile: () => controller.reconcile("m") };
}

const working = { nodeClaims: [fakeNodeClaim(INITIALIZED)], nodes: [fakeNode()] };
const CLEAN_UP = ["get Secret", "delete Secret", "release entry", "wake"];

describe("a claim whose NodeClaim is not in the cache", () => {
  const CHECKS = ["ensure entry", "get NodeClaim", "get Namespace", "get Node"];
  const DRAIN = ["patch MachineClaim nodeyard.dev/drain-timeout", "delete MachineClaim"];

  it.each<[string, Case, string[]]>([
    ["stays if a live read finds the NodeClaim", { live: { NodeClaim: fakeNodeClaim() } }, CHECKS.slice(0, 2)],
    [
      "stays if the tenant is another cluster",
      { live: { Namespace: { metadata: { uid: "other" } } } },
      CHECKS.slice(0, 3),
    ],
    ["stays if no shim created it", { claims: [fakeClaim({ metadata: { annotations: {} } })] }, ["ensure entry"]],
    [
      "goes at once if it never had a node",
      {},
      [...CHECKS, "patch MachineClaim nodeyard.dev/skip-drain", "delete MachineClaim"],
    ],
    ["has its node drained", { live: { Node: fakeNode() } }, [...CHECKS, ...DRAIN, "patch Node", "delete Node"]],
    [
      "waits for its pods if its Node is gone too",
      { claims: [fakeClaim({ annotations: { drainTimeout: "1s" } })] },
      [...CHECKS, ...DRAIN],
    ],
  ])("%s", async (_, given, expected) => {
    const { calls, reconcile } = setUp({ claims: [fakeClaim()], ...given });
    await reconcile();
    expect(calls).toEqual(expected);
  });

  it.each([
    [undefined, 600],
    [20_000, 20],
    [3_600_000, 3600],
  ])("with no Node and a lostNodeTimeout of %s, is kept for %s s", async (lostNodeTimeout, seconds) => {
    const claims = [fakeClaim({ annotations: { drainTimeout: "600s" } })];
    const result = await setUp({ claims, drain: { lostNodeTimeout } }).reconcile();
    expect(Math.ceil(result!.afterMs / 1000)).toBe(seconds);
  });
});

describe("a claim that is not in the cache", () => {
  it.each<[string, Case, string[]]>([
    ["loses its dependents, and its ledger entry last", {}, ["get MachineClaim", ...CLEAN_UP]],
    ["loses nothing if a live read finds it", { live: { MachineClaim: fakeClaim() } }, ["get MachineClaim"]],
    ["keeps a Ready node while it may yet be restored", working, []],
    [
      "loses a node that is not Ready",
      { ...working, nodes: [fakeNode({ conditions: [] })] },
      ["get MachineClaim", "delete NodeClaim", "delete Node", ...CLEAN_UP],
    ],
    [
      "loses a node whose NodeClaim is deleted",
      { ...working, nodeClaims: [fakeNodeClaim([], DELETED)] },
      ["get MachineClaim", "delete Node", ...CLEAN_UP],
    ],
    [
      "with no entry, loses an unregistered NodeClaim",
      { isReserved: false, nodeClaims: [fakeNodeClaim()] },
      ["get MachineClaim", "delete NodeClaim at 7", "wake"],
    ],
    [
      "with no entry, keeps it if a live read finds the claim",
      { isReserved: false, nodeClaims: [fakeNodeClaim()], live: { MachineClaim: fakeClaim() } },
      ["get MachineClaim"],
    ],
    ["with no entry, keeps a registered NodeClaim", { isReserved: false, nodeClaims: working.nodeClaims }, []],
    [
      "with no entry, keeps a NodeClaim that has a Node",
      { isReserved: false, nodeClaims: [fakeNodeClaim()], nodes: [fakeNode({ conditions: [] })] },
      [],
    ],
  ])("%s", async (_, given, expected) => {
    const { calls, reconcile } = setUp(given);
    await reconcile();
    expect(calls).toEqual(expected);
  });
});

it("leaves a working machine alone, and deletes its Ready node once its claim has been seen to go", async () => {
  const claims = [fakeClaim()];
  const { calls, reconcile } = setUp({ ...working, claims });
  await reconcile();
  expect(calls).toEqual([]);
  claims.pop();
  await reconcile();
  expect(calls).toEqual(["get MachineClaim", "delete NodeClaim", "delete Node", ...CLEAN_UP]);
});

describe("a kept machine", () => {
  const annotations = { keepUntil: "2026-01-01T02:00:00Z", drainTimeout: "0s" };
  const kept = fakeClaim({ metadata: DELETED, annotations });
  const pool = { keepFailedFor: "2h" };

  it.each<[string, Case, string[]]>([
    ["stays, also if the cache does not show its mark yet", { claims: [fakeClaim()], pool }, []],
    ["loses a node that registers", { pool, live: { Node: fakeNode() } }, ["patch Node", "delete Node"]],
    ["is no longer kept once its pool keeps none", {}, ["patch MachineClaim nodeyard.dev/keep-until"]],
  ])("%s", async (_, given, writes) => {
    const { calls, reconcile } = setUp({ claims: [kept], ...given, live: { MachineClaim: kept, ...given.live } });
    await reconcile();
    expect(calls.filter((call) => /^(patch|delete)/.test(call))).toEqual(writes);
  });
});
