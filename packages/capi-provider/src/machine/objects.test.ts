import { expect, it } from "vitest";
import { buildTestMachine } from "../test-fixtures.ts";
import { buildInfrastructureMachine, buildMachine, getSecretRef } from "./objects.ts";

const machine = buildTestMachine();

it("a claim with the name and UID of another namespace's has another Secret", () => {
  const { claim, location } = machine;
  const other = { location, claim: { ...claim, metadata: { ...claim.metadata, namespace: "other" } } };
  expect(getSecretRef(other)).not.toEqual(getSecretRef(machine));
});

it("a template cannot give a clone another claim or Cluster, and the clone has its owner from the start", () => {
  const labels = { "nodeyard.dev/claim-uid": "other", "cluster.x-k8s.io/cluster-name": "other" };
  const spec = { template: { metadata: { labels }, spec: {} } };
  const owner = buildMachine({ metadata: { name: "capi" }, spec: {} }, machine);
  owner.metadata.uid = "owner-1";
  const template = { apiVersion: "example.org/v1", kind: "TestMachineTemplate", spec };
  expect(buildInfrastructureMachine(machine, template, owner).metadata).toMatchObject({
    labels: { "nodeyard.dev/claim-uid": "uid-1", "cluster.x-k8s.io/cluster-name": "nodes" },
    annotations: { "cluster.x-k8s.io/cloned-from-groupkind": "TestMachineTemplate.example.org" },
    ownerReferences: [{ kind: "Machine", uid: "owner-1", controller: true }],
  });
});
