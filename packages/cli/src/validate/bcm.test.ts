import { expect, it } from "vitest";
import { validateResource } from "./resources.ts";

it.each([
  [{ nodeTypes: [{ name: "t", nodeGroups: ["gpu"] }] }, "nodeTypes.0.nodeGroups", "List each host under nodes."],
  [{ nodeTypes: [{ name: "t", nodes: [""] }] }, "nodeTypes.0.nodes.0", ""],
  [{ nodeTypes: [{ name: "t", nodes: ["dgx-[01-08]"] }] }, "nodeTypes.0.nodes.0", ""],
  [{ endpoint: "http://head.example:8081" }, "endpoint", ""],
  [{ endpoint: "https://admin:password@head.example" }, "endpoint", ""],
])("refuses a bcm with %j at %s", (fields, path, advice) => {
  const bcm = { endpoint: "https://head.example:8081", secretRef: { name: "bcm" }, nodeTypes: [], ...fields };
  const provider = {
    apiVersion: "nodeyard.dev/v1alpha1",
    kind: "NodeProvider",
    metadata: { name: "p" },
    spec: { bcm },
  };
  expect(validateResource(provider).map((problem) => [problem.path.join("."), problem.message])).toEqual([
    [`spec.bcm.${path}`, expect.stringContaining(advice)],
  ]);
});
