import type { Event, MachineClaim, NodeClaim } from "@nodeyard/types";
import { expect, it } from "vitest";
import { explainNodeClaim, listNominatedNodeClaims } from "./node-claim.ts";

const toConditions = (statuses: Record<string, string>) =>
  Object.entries(statuses).map(([type, status]) => ({ type, status, message: `${type} is ${status}.` }));
const buildNodeClaim = (conditions: Record<string, string> = {}) =>
  ({
    metadata: { name: "a-1", uid: "u" },
    spec: { nodeClassRef: { name: "a" } },
    status: { nodeName: "node-1", conditions: toConditions(conditions) },
  }) as NodeClaim;
const buildClaim = (status?: object, metadata: object = {}) =>
  ({
    metadata: { namespace: "team", name: "m", annotations: { "nodeyard.dev/node-claim-uid": "u" }, ...metadata },
    spec: { typeRef: "small", providerRef: "vms" },
    status,
  }) as unknown as MachineClaim;
const ready = buildClaim({ phase: "Available", conditions: toConditions({ Ready: "True" }) });
const refused = buildClaim({ phase: "Failed", conditions: toConditions({ Admitted: "False" }) });

it.each<[string, Record<string, string>, MachineClaim[], string, string]>([
  ["no claim", { Launched: "Unknown" }, [], "NoClaim", "for it. Launched is Unknown."],
  ["another NodeClaim's claim", {}, [buildClaim({}, { annotations: {} })], "NoClaim", "no MachineClaim"],
  ["only a refused claim", {}, [refused], "NoClaim", "no MachineClaim"],
  ["a claim without status", {}, [buildClaim()], "NoProvider", "No provider"],
  ["a running machine after a refusal", {}, [refused, ready], "NotJoined", "has not joined"],
  ["a node that is starting", { Registered: "True", Initialized: "Unknown" }, [ready], "NodeNotReady", "is Unknown."],
  ["a ready node", { Registered: "True", Initialized: "True" }, [ready], "NodeReady", "node-1"],
])("a NodeClaim with %s", (_, conditions, claims, ...[reason, cause]) => {
  expect(explainNodeClaim(buildNodeClaim(conditions), claims)).toMatchObject({
    reason,
    cause: expect.stringContaining(cause),
  });
});

it.each([
  ["Pending", "Otherwise wait"],
  ["Failed", "the next machine may fail too"],
])("shows the provider's whole message for a claim that is %s", (phase, fix) => {
  const status = { phase, reason: "ImageMissing", message: "There is no image. Upload it." };
  expect(explainNodeClaim(buildNodeClaim(), [buildClaim(status)])).toMatchObject({
    reason: "ImageMissing",
    cause: "There is no image. Upload it.",
    fix: expect.stringContaining(fix),
  });
});

it.each([
  ["nodeyard.dev/kubevirt-machine", { namespace: "vms", name: "vm" }, ["VM vms/vm"]],
  ["nodeyard.dev/harvester-machine", { namespace: "vms", name: "vm" }, ["VM vms/vm"]],
  ["nodeyard.dev/kubevirt-machine", undefined, []],
  ["nodeyard.dev/ssh-machine", { name: "host" }, []],
])("a claim with the finalizer %s at %j has the last steps %j", (finalizer, location, last) => {
  const { steps } = explainNodeClaim(buildNodeClaim(), [buildClaim({ location }, { finalizers: [finalizer] })]);
  expect(steps.map(({ kind, name }) => `${kind} ${name}`)).toEqual(["pool a", "type small", "claim team/m", ...last]);
});

it("lists the NodeClaims that Karpenter has nominated, in the order of the events", () => {
  const events = [
    { reason: "Nominated", message: "Pod should schedule on: nodeclaim/a-2, node/n" },
    { reason: "Nominated", message: "Pod should schedule on: node/static" },
    { reason: "Nominated" },
    { reason: "FailedScheduling", message: "nodeclaim/other" },
    { reason: "Nominated", message: "Pod should schedule on: nodeclaim/a.b-1" },
  ] as Event[];
  expect(listNominatedNodeClaims(events)).toEqual(["a-2", "a.b-1"]);
});
