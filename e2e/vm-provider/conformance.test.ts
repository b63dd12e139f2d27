import { type Cluster, startHarvester } from "@nodeyard/lab";
import type { BackEnd } from "@nodeyard/provider";
import { CONFORMANCE, type Subject } from "@nodeyard/provider/conformance";
import { type NodeProvider, StorageClasses, VirtualMachines } from "@nodeyard/types";
import { describe, expect, it } from "vitest";
import { VmBackEnd } from "../../packages/vm-provider/src/back-end.ts";
import { labForFile } from "../support/lab.ts";
import { failAfterCalls } from "../support/provider.ts";
import { buildHarvesterSpec, listLeftovers } from "../support/vm-provider.ts";

const lab = await labForFile();
const [{ cluster }, plain] = await Promise.all([startHarvester(lab), lab.addCluster("kubevirt")]);
await Promise.all([
  lab.addKubeVirt(plain),
  lab.addNode(plain, "hypervisor"),
  plain.addNamespace("vms"),
  plain.client.create(StorageClasses, { metadata: { name: "local" }, provisioner: "lab.invalid/local" }),
]);

function createSubject(infrastructure: Cluster, spec: NodeProvider["spec"]): Subject {
  const dependencies = { namespace: "default", log: lab.log, signal: lab.closed };
  return {
    provider: { metadata: { name: "vms" }, spec },
    typeName: "small",
    open: (calls = Infinity) =>
      Promise.resolve(new VmBackEnd({ ...dependencies, host: failAfterCalls(infrastructure.client, calls) }, 60_000)),
    traces: ({ claim }) => listLeftovers(infrastructure, claim.metadata.uid!),
    remove: ({ claim }) =>
      infrastructure.client.delete(VirtualMachines, { namespace: "vms", name: claim.metadata.name }),
  };
}

const clusterRef = { namespace: "vms" };
const nodeTypes = [{ name: "small", resources: { cpu: "100m", memory: "128Mi" } }];
const disk = { image: "https://images.example/node.img", diskSize: "10Gi", storageClassName: "local" };
const kubeVirt = createSubject(plain, { kubeVirt: { clusterRef, nodeTypes, ...disk } });
const harvester = createSubject(cluster, { harvester: buildHarvesterSpec(nodeTypes, { clusterRef }) });

describe.concurrent.for([
  ["KubeVirt", kubeVirt],
  ["Harvester", harvester],
] as const)("the %s back end", ([, subject]) => {
  it.for(CONFORMANCE.map((each) => [each.name, each] as const))("%s", async ([, each], { expect }) => {
    await expect(each.run(subject)).resolves.toBeUndefined();
  });
});

it.each<[string, string, (backEnd: BackEnd) => Partial<BackEnd>]>([
  [
    "says gone in an outage",
    "outage",
    (backEnd) => ({ destroy: (machine) => backEnd.destroy(machine).catch(() => "gone") }),
  ],
  [
    "says gone too early",
    "leaves nothing",
    (backEnd) => ({ destroy: (machine) => backEnd.destroy(machine).then(() => "gone") }),
  ],
  [
    "hides a failed build",
    "finishes a build",
    (backEnd) => ({ build: (...args) => backEnd.build(...args).catch(() => undefined) }),
  ],
])("the suite fails a back end that %s", async (_, caseName, injectBug) => {
  const open = async (calls?: number) => {
    const backEnd = await kubeVirt.open(calls);
    return Object.assign(Object.create(backEnd), injectBug(backEnd));
  };
  const detecting = CONFORMANCE.find(({ name }) => name.includes(caseName))!;
  await expect(detecting.run({ ...kubeVirt, open })).rejects.toMatchObject({ name: "AssertionError" });
});
