import { expect, it } from "vitest";
import { validateResource } from "./resources.ts";

const template = { apiVersion: "example.org/v1", kind: "TestMachineTemplate", spec: { template: { spec: {} } } };
const withType = (fields: object) => ({ nodeTypes: [{ name: "t", ...fields }] });

it.each([
  [{ bootstrapConfigTemplate: {} }, "bootstrapConfigTemplate", "join.cloudInit"],
  [withType({ bootstrapConfigTemplate: {} }), "nodeTypes.0.bootstrapConfigTemplate", "join.cloudInit"],
  [withType({ mergeBootstrapConfigTemplate: {} }), "nodeTypes.0.mergeBootstrapConfigTemplate", "join.cloudInit"],
  [
    withType({ infrastructureMachineTemplate: template, mergeInfrastructureMachineTemplate: {} }),
    "nodeTypes.0",
    "not both",
  ],
  [
    { infrastructureMachineTemplate: { ...template, kind: "TestMachine" } },
    "infrastructureMachineTemplate.kind",
    "a template's kind",
  ],
  [{ clusterRef: { cluster: "local" } }, "clusterRef.namespace", ""],
])("refuses a clusterAPI with %j at %s", (fields, path, advice) => {
  const clusterAPI = { clusterRef: { namespace: "capi" }, nodeTypes: [], ...fields };
  const provider = {
    apiVersion: "nodeyard.dev/v1alpha1",
    kind: "NodeProvider",
    metadata: { name: "p" },
    spec: { clusterAPI },
  };
  expect(validateResource(provider).map((problem) => [problem.path.join("."), problem.message])).toEqual([
    [`spec.clusterAPI.${path}`, expect.stringContaining(advice)],
  ]);
});
