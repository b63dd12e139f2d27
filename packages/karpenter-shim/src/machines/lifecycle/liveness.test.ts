import type { NodeClaim } from "@nodeyard/types";
import { expect, it } from "vitest";
import {
  buildSettings,
  createRecordingClient,
  fakeClaim,
  fakeLister,
  fakeNode,
  fakeNodeClaim,
  INITIALIZED,
} from "../../test-fixtures.ts";
import { getMachinePhase } from "../phase.ts";
import { LivenessStep } from "./liveness.ts";
import { PhaseClock } from "./phase-clock.ts";

const [joining, registered, initialized] = [fakeNodeClaim(), fakeNodeClaim(["Registered"]), fakeNodeClaim(INITIALIZED)];

interface Case {
  /** How long ago the machine's phase began. */
  minutes: number;
  /** The cached NodeClaim at each reconcile. */
  cached: NodeClaim[];
  live?: NodeClaim;
  uptimeMs?: number;
  isPoolRemoved?: boolean;
  failure?: string;
}

it.each<[string, Case, string[]]>([
  ["costs no request while it is new", { minutes: 0, cached: [joining] }, []],
  [
    "saves its start once it is slow",
    { minutes: 2, cached: [joining] },
    ["patch MachineClaim nodeyard.dev/joining-since"],
  ],
  [
    "is kept from repair while it is slow to initialize",
    { minutes: 2, cached: [registered] },
    ["patch Node karpenter.sh/do-not-repair nodeyard.dev/initialising"],
  ],
  [
    "is given up after joinTimeout",
    { minutes: 20, cached: [joining], live: joining },
    ["get NodeClaim", "JoinTimeout"],
  ],
  [
    "is given up after initTimeout",
    { minutes: 20, cached: [registered], live: registered },
    ["get NodeClaim", "InitTimeout"],
  ],
  ["stays if a live read shows it registered", { minutes: 20, cached: [joining], live: registered }, ["get NodeClaim"]],
  [
    "stays while Karpenter has only just started",
    { minutes: 20, cached: [joining], live: joining, uptimeMs: 1 },
    ["patch MachineClaim nodeyard.dev/joining-since"],
  ],
  [
    "stays when a restore takes it back to joining",
    { minutes: 20, cached: [initialized, joining], live: joining },
    ["patch MachineClaim nodeyard.dev/joining-since"],
  ],
  [
    "loses its marks if it registered just as it was given up",
    { minutes: 0, cached: [registered], failure: "JoinTimeout" },
    ["patch MachineClaim nodeyard.dev/failure nodeyard.dev/keep-until"],
  ],
  [
    "has no timeout once its pool is removed",
    { minutes: 20, cached: [joining], live: joining, isPoolRemoved: true },
    [],
  ],
])(
  "a starting machine %s",
  async (_, { minutes, cached, live, uptimeMs = Infinity, isPoolRemoved, failure }, expected) => {
    const calls: string[] = [];
    const [client, settings] = [createRecordingClient(calls, { NodeClaim: live }), buildSettings()];
    const claim = fakeClaim({ annotations: { failure } });
    const step = new LivenessStep({
      host: client,
      tenant: client,
      settings,
      nodes: fakeLister(fakeNode()),
      clock: new PhaseClock(() => Date.now() - minutes * 60_000),
      karpenter: { uptimeMs },
      failure: { giveUp: async (_machine, missed) => void calls.push(missed!.reason) },
    });
    const pool = isPoolRemoved ? undefined : settings.pools.get("pool");
    for (const nodeClaim of cached)
      await step.reconcile({ claim, nodeClaim, pool, phase: getMachinePhase(claim, nodeClaim) });
    expect(calls).toEqual(expected);
  },
);
