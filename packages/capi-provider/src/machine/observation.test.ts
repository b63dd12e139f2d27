import { type CapiMachine, type InfrastructureMachine, type MachineStage, namespaced } from "@nodeyard/types";
import { expect, it } from "vitest";
import { buildTestMachine } from "../test-fixtures.ts";
import { judgeMachine } from "./observation.ts";

interface Case {
  status?: InfrastructureMachine["status"];
  /** The ID on the Machine. The infrastructure machine always has one. */
  copied?: string;
  isLate?: boolean;
  isDeleting?: boolean;
  /** A key on the Machine. */
  annotation?: string;
  stage?: MachineStage;
}

const resource = namespaced<InfrastructureMachine>("example.org/v1", "TestMachine");
const metadata = { name: "m1", creationTimestamp: new Date(0).toISOString() };
const REMEDIATE = "cluster.x-k8s.io/remediate-machine";
const MOVE = "clusterctl.cluster.x-k8s.io/delete-for-move";
const notFound = (type: string) => ({ conditions: [{ type, status: "False" as const, reason: "NotFound" }] });
const provisioned = { initialization: { provisioned: true } };
const notReady = (reason: string, status: "False" | "Unknown" = "False") => ({
  conditions: [{ type: "Ready", status, reason }],
});

function judge({ status, copied, isLate, isDeleting, annotation, stage }: Case) {
  const deletionTimestamp = isDeleting ? metadata.creationTimestamp : undefined;
  const annotations = annotation ? { [annotation]: "" } : {};
  const capiMachine = {
    metadata: { ...metadata, deletionTimestamp, annotations },
    spec: { providerID: copied },
  } as CapiMachine;
  const found = { capiMachine, infrastructure: { metadata, spec: { providerID: "own://1" }, status }, resource };
  return judgeMachine(buildTestMachine({}, { stage }), found, { nowMs: isLate ? 1001 : 999, timeoutMs: 1000 });
}

it.each<[string, Case, object]>([
  ["no status", {}, { state: "starting", providerId: undefined, message: expect.stringContaining("provider runs") }],
  ["a passing error", { status: notReady("CloningFailed") }, { state: "starting", quote: "CloningFailed" }],
  ["a final error", { status: notReady("VMProvisionFailed") }, { state: "failed", reason: "ProvisionFailed" }],
  ["v1beta1's failure", { status: { failureMessage: "no image" } }, { state: "failed", quote: "no image" }],
  ["no progress", { status: notReady("Cloning"), isLate: true }, { state: "failed", reason: "ProvisionTimeout" }],
  ["no progress, but a node", { isLate: true, stage: "Ready" }, { state: "running", isUnsettled: true }],
  ["no core controller", { status: provisioned, isLate: true }, { state: "running", providerId: "own://1" }],
  ["v1beta1's ready", { status: { ready: true } }, { state: "running", providerId: "own://1" }],
  ["no status after a restore", { copied: "id://1", isLate: true }, { state: "running", providerId: "id://1" }],
  ["a failure after its start", { copied: "id://1", status: { failureReason: "Update" } }, { state: "running" }],
  ["a failed lookup", { copied: "id://1", status: notReady("NotFoundByBIOSUUID") }, { state: "running" }],
  ["an unknown condition", { copied: "id://1", status: notReady("InstanceDeleted", "Unknown") }, { state: "running" }],
  ["a lost server", { copied: "id://1", status: notReady("InstanceDeleted") }, { state: "absent" }],
  ["a stopped server", { copied: "id://1", status: notReady("InstanceStopped") }, { state: "stopped", power: "Off" }],
  ["a deletion", { status: provisioned, isDeleting: true }, { state: "running", isEvacuating: true }],
  ["a server that Hetzner lacks", { copied: "id://1", status: notFound("ServerAvailable") }, { state: "absent" }],
  ["something else not found", { copied: "id://1", status: notFound("ImageAvailable") }, { state: "running" }],
  ["a server lost in its start", { status: notReady("InstanceDeleted") }, { state: "failed" }],
  ["a move", { status: provisioned, isDeleting: true, annotation: MOVE }, { reason: "Running" }],
  ["a request to replace it", { status: provisioned, annotation: REMEDIATE }, { state: "running", isEvacuating: true }],
  ["that request before its start", { annotation: REMEDIATE }, { state: "failed", reason: "ProvisionFailed" }],
])("a machine with %s", (_, given, expected) => {
  expect(judge(given)).toMatchObject(expected);
});

it.each<[MachineStage, "True" | "False", string]>([
  ["Ready", "False", "running"],
  ["Ready", "True", "absent"],
  ["NotReady", "False", "absent"],
  ["Booting", "False", "absent"],
])("a machine without objects, at the stage %s with Evacuating %s, is %s", (stage, status, state) => {
  const machine = buildTestMachine({}, { stage, conditions: [{ type: "Evacuating", status }] });
  expect(judgeMachine(machine, { resource }, { nowMs: 0, timeoutMs: 1000 }).state).toBe(state);
});
