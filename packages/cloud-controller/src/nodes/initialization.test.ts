import { ClaimAnnotation, type MachineAddress, type MachineClaim } from "@nodeyard/types";
import { expect, it } from "vitest";
import { buildNodeLabels, computeNodeAddresses } from "./initialization.ts";

const internal = (address: string) => ({ type: "InternalIP", address });
const [first, second] = [internal("10.0.0.1"), internal("10.0.0.2")];
const external = { type: "ExternalIP", address: "192.0.2.1" };
const [ownName, vmName] = [
  { type: "Hostname", address: "node" },
  { type: "Hostname", address: "vm" },
];

interface Sources {
  claim?: MachineAddress[];
  node?: MachineAddress[];
  nodeIp?: string;
}

it.each<[string, Sources, unknown]>([
  ["the claim's, and keeps its own hostname", { claim: [first], node: [second, ownName] }, [first, ownName]],
  ["the claim's hostname in place of its own", { claim: [first, vmName], node: [ownName] }, [first, vmName]],
  ["the claim's hostname only once", { claim: [first, vmName], node: [first, vmName] }, [first, vmName]],
  [
    "--node-ip in place of others of its type",
    { claim: [first, external, second], nodeIp: "10.0.0.2" },
    [second, external],
  ],
  [
    "all of the claim's for an unspecified --node-ip",
    { claim: [first, second], nodeIp: "0.0.0.0,::" },
    [first, second],
  ],
  ["its own if the claim has none", { node: [second, ownName], nodeIp: "10.0.0.1" }, [second, ownName]],
  ["--node-ip if there is nothing else", { node: [ownName], nodeIp: "10.0.0.1" }, [first, ownName]],
  [
    "none if nothing has one",
    { node: [ownName], nodeIp: "0.0.0.0" },
    expect.stringContaining("Neither its machine nor"),
  ],
  [
    "none if --node-ip is not the machine's",
    { claim: [first], nodeIp: "10.0.0.2" },
    expect.stringContaining("10.0.0.2, and its machine has 10.0.0.1"),
  ],
])("a Node's addresses: it gets %s", (_, { claim, node, nodeIp }, expected) => {
  const annotations = nodeIp ? { "alpha.kubernetes.io/provided-node-ip": nodeIp } : undefined;
  expect(
    computeNodeAddresses({ metadata: { name: "node", annotations }, status: { addresses: node } }, {
      status: { addresses: claim },
    } as MachineClaim),
  ).toEqual(expected);
});

const TYPE = { "node.kubernetes.io/instance-type": "small", "beta.kubernetes.io/instance-type": "small" };
const topology = (key: string, value: string) => ({
  [`topology.kubernetes.io/${key}`]: value,
  [`failure-domain.beta.kubernetes.io/${key}`]: value,
});

it.each<[object, object | undefined, object]>([
  [{ other: "x" }, undefined, {}],
  [{ zone: "b", region: "eu" }, undefined, { ...topology("zone", "b"), ...topology("region", "eu") }],
  [{ zone: "b" }, { "topology.kubernetes.io/zone": "c" }, topology("zone", "c")],
])("a Node's labels follow the properties %j and the node labels %j", (properties, labels, expected) => {
  const annotations = labels && { [ClaimAnnotation.nodeLabels]: JSON.stringify(labels) };
  expect(
    buildNodeLabels({ metadata: { annotations }, spec: { typeRef: "small", properties } } as MachineClaim),
  ).toEqual({ ...TYPE, ...expected });
});
