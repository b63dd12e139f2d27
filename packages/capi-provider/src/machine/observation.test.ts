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
  stage?: MachineStage;
}

const resource = namespaced<InfrastructureMachine>("example.org/v1", "TestMachine");
const metadata = { name: "m1", creationTimestamp: new Date(0).toISOString() };
const provisioned = { initialization: { provisioned: true } };
const notReady = (reason: string, status: "False" | "Unknown" = "False") => ({
  conditions: [{ type: "Ready", status, reason }],
});

function judge({ status, copied, isLate, isDeleting, stage }: Case) {
  const deletionTimestamp = isDeleting ? metadata.creationTimestamp : undefined;
  const capiMachine = { metadata: { ...metadata, deletionTimestamp }, spec: { providerID: copied } } as CapiMachine;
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
])("a machine with %s", (_, given, expected) => {
  expect(judge(given)).toMatchObject(expected);
});
