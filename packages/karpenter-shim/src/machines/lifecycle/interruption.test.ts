import type { Client } from "@nodeyard/kube";
import { INTERRUPTION_ANNOTATION, type KubeObject, type ObjectMeta, type PublishedType } from "@nodeyard/types";
import { expect, it } from "vitest";
import {
  createRecordingClient,
  DELETED,
  fakeClaim,
  fakeLister,
  fakeNode,
  fakeNodeClaim,
  large,
  setUpPool,
  silentLog,
  small,
} from "../../test-fixtures.ts";
import { InterruptionStep } from "./interruption.ts";

const TERMINATION = "karpenter.sh/nodeclaim-termination-timestamp";
const at = (time: string) => `2026-01-01T00:${time}Z`;
const notified = { conditions: [{ type: "Evacuating", status: "True" as const, reason: "SpotInterrupted" }] };

interface Given {
  notice?: string;
  claim?: Parameters<typeof fakeClaim>[0];
  live?: Partial<ObjectMeta>;
  types?: PublishedType[];
}

/** Runs the step twice, as for two changes that the caches show before its own. */
async function run({ notice, claim: options, live, types = [small, large] }: Given) {
  const calls: string[] = [];
  let terminationTime: string | undefined;
  const recording = createRecordingClient(calls, { NodeClaim: fakeNodeClaim([], live) });
  const patch = (_: unknown, __: unknown, { metadata }: KubeObject) => {
    terminationTime = metadata.annotations?.[TERMINATION];
    return Promise.resolve(calls.push("patch NodeClaim"));
  };
  const annotations = notice === undefined ? undefined : { [INTERRUPTION_ANNOTATION]: notice };
  const step = new InterruptionStep({
    host: recording,
    tenant: Object.assign(Object.create(recording) as Client, { patch }),
    nodes: fakeLister({ ...fakeNode(), metadata: { name: "m", annotations } }),
    resolver: setUpPool({}, types).resolver,
    backoffs: { recordFailure: () => void calls.push("back-off") },
    events: { record: () => Promise.resolve(void calls.push("event")) },
    machinesTotal: { inc: () => undefined },
    log: silentLog,
    now: () => Date.parse(at("00:00")),
  });
  const claim = fakeClaim(options);
  claim.spec.capacityType = "spot";
  const machine = { claim, nodeClaim: fakeNodeClaim(), phase: "initialized" as const };
  await step.reconcile(machine);
  await step.reconcile(machine);
  return { calls, terminationTime };
}

it("saves the deadline and backs off before it deletes the NodeClaim, once", async () => {
  expect((await run({ notice: "aws" })).calls).toEqual([
    "patch MachineClaim nodeyard.dev/interruption-deadline",
    "get NodeClaim",
    "back-off",
    "patch NodeClaim",
    "delete NodeClaim",
    "event",
  ]);
});

it.each<[string, Given, string | undefined]>([
  ["AWS", { notice: "aws" }, at("02:00")],
  ["GCP", { notice: "gcp" }, at("00:30")],
  ["Azure", { notice: "azure" }, at("00:30")],
  ["another handler", { notice: "" }, at("02:00")],
  ["the provider", { claim: { status: notified } }, at("02:00")],
  ["a shim that was killed", { claim: { annotations: { interruptionDeadline: at("00:07") } } }, at("00:07")],
  [
    "AWS, in a longer drain",
    { notice: "aws", live: { ...DELETED, annotations: { [TERMINATION]: at("59:00") } } },
    at("02:00"),
  ],
  [
    "AWS, in a shorter drain",
    { notice: "aws", live: { ...DELETED, annotations: { [TERMINATION]: at("01:00") } } },
    undefined,
  ],
])("sets the drain's deadline for a notice from %s", async (_, given, expected) => {
  const { calls, terminationTime } = await run(given);
  expect([calls.includes("delete NodeClaim"), terminationTime]).toEqual([true, expected]);
});

it.each<[string, Given]>([
  ["without a notice", {}],
  ["to another NodeClaim of the same name", { notice: "aws", live: { uid: "other" } }],
  [
    "again after a restart",
    { notice: "aws", live: { ...DELETED, annotations: { [INTERRUPTION_ANNOTATION]: "true" } } },
  ],
])("does nothing in the tenant %s", async (_, given) => {
  expect((await run(given)).calls.filter((call) => !/^get|MachineClaim/.test(call))).toEqual([]);
});

it.each<[string, PublishedType[], boolean]>([
  ["nothing else", [small], false],
  ["only an unavailable type", [small, { ...large, available: 0 }], false],
  ["another zone", [{ ...small, properties: { zone: "a,b" } }], true],
])("backs off only if that helps, in a pool that has %s", async (_, types, expected) => {
  expect((await run({ notice: "aws", types })).calls.includes("back-off")).toBe(expected);
});
