import { expect, it } from "vitest";
import { parseConfig } from "../loader/load.ts";
import { configSchema as schema } from "./schema.ts";

const read = (keys: string, kind = "dynamic") =>
  parseConfig("values.yaml", `privateNodes: {autoNodes: [{provider: p, ${kind}: [{name: a, ${keys}}]}]}`, { schema })
    .privateNodes.autoNodes![0]!.spare;

it.each([
  ["spare: {nodes: 2}, limits: {nodes: 2}", { count: 2 }],
  ["spare: {pods: 4, resources: {cpu: 500m}}, limits: {cpu: 2, nodes: 1}", { count: 4, resources: { cpu: "500m" } }],
  ["spare: {nodes: 0}", undefined],
  ["spare: {pods: 0, resources: {cpu: 1}}", undefined],
  ["spare: {}", undefined],
])("reads %s", (keys, spare) => {
  expect(read(keys)).toEqual(spare);
});

it.each([
  ["spare: {nodes: 1, pods: 1}", "spare: has both nodes and pods"],
  ["spare: {nodes: 1, resources: {cpu: 1}}", "spare.resources: is the size of spare pods"],
  ["spare: {pods: 1}", "spare.resources: requests nothing"],
  ["spare: {pods: 1, resources: {cpu: 0}}", "spare.resources: requests nothing"],
  ["spare: {pods: 1, resources: {gpu: 1}}", "spare.resources.gpu: is not a pod's resource"],
  ["spare: {pods: 1, resources: {nvidia.com/gpu: 0.5}}", "is a part of a device"],
  ["spare: {pods: 1, resources: {cpu: many}}", "spare.resources.cpu:"],
  ["spare: {pods: 1, resources: {cpu: -1}}", "spare.resources.cpu:"],
  ["spare: {pods: 1, resources: {memory: 512m}}", "Did you mean 512Mi?"],
  ["spare: {nodes: -1}", "spare.nodes:"],
  ["spare: {nodes: 1.5}", "spare.nodes:"],
  ["spare: {nodes: 501}", "spare.nodes: is too large"],
  ["spare: {nodes: 3}, limits: {nodes: 2}", "spare.nodes: needs nodes=3, and the pool's limit is 2"],
  ["spare: {pods: 3, resources: {cpu: 1}}, limits: {cpu: 2}", "spare.pods: needs cpu=3, and the pool's limit is 2"],
  ["spare: {nodes: 1}, limits: {cpu: many}", "limits.cpu:"],
])("refuses %s", (keys, message) => {
  expect(() => read(keys)).toThrow(message);
});

it("refuses it in a static pool", () => {
  expect(() => read("quantity: 1, spare: {nodes: 1}", "static")).toThrow(/static\[0\]\.spare: .* Raise quantity/);
});
