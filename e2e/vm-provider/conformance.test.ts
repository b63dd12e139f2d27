import { type Cluster, startHarvester } from "@nodeyard/lab";
import type { BackEnd } from "@nodeyard/provider";
import { CONFORMANCE, type Subject } from "@nodeyard/provider/conformance";
import { type NodeProvider, StorageClasses, VirtualMachines } from "@nodeyard/types";
import { describe, expect, it } from "vitest";
import { VmBackEnd } from "../../packages/vm-provider/src/back-end.ts";
import { labForFile } from "../support/lab.ts";
import { failAfterCalls } from "../support/provider.ts";
import { harvesterSpec, listLeftovers } from "../support/vm-provider.ts";

const lab = await labForFile();
const [{ cluster }, plain] = await Promise.all([startHarvester(lab), lab.addCluster("kubevirt")]);
await Promise.all([
  lab.addKubeVirt(plain),
  lab.addNode(plain, "hypervisor"),
  plain.addNamespace("vms"),
  plain.client.create(StorageClasses, { metadata: { name: "local" }, provisioner: "lab.invalid/local" }),
]);

function subjectOn(site: Cluster, spec: NodeProvider["spec"]): Subject {
  const surroundings = { namespace: "default", log: lab.log, signal: lab.closed };
  return {
    provider: { metadata: { name: "vms" }, spec },
    typeName: "small",
    open: (calls = Infinity) =>
      Promise.resolve(new VmBackEnd({ ...surroundings, host: failAfterCalls(site.client, calls) }, 60_000)),
    traces: ({ claim }) => listLeftovers(site, claim.metadata.uid!),
    remove: ({ claim }) => site.client.delete(VirtualMachines, { namespace: "vms", name: claim.metadata.name }),
  };
}

const clusterRef = { namespace: "vms" };
const nodeTypes = [{ name: "small", resources: { cpu: "100m", memory: "128Mi" } }];
const disk = { image: "https://images.example/node.img", diskSize: "10Gi", storageClassName: "local" };
const kubeVirt = subjectOn(plain, { kubeVirt: { clusterRef, nodeTypes, ...disk } });
const harvester = subjectOn(cluster, { harvester: harvesterSpec(nodeTypes, { clusterRef }) });

describe.concurrent.for([
  ["KubeVirt", kubeVirt],
  ["Harvester", harvester],
] as const)("the %s back end", ([, subject]) => {
  it.for(CONFORMANCE.map((each) => [each.name, each] as const))("%s", async ([, each], { expect }) => {
    await expect(each.run(subject)).resolves.toBeUndefined();
  });
});

it.each<[string, string, (sound: BackEnd) => Partial<BackEnd>]>([
  [
    "says gone in an outage",
    "outage",
    (sound) => ({ destroy: (machine) => sound.destroy(machine).catch(() => "gone") }),
  ],
  [
    "says gone too early",
    "leaves nothing",
    (sound) => ({ destroy: (machine) => sound.destroy(machine).then(() => "gone") }),
  ],
  [
    "hides a failed build",
    "finishes a build",
    (sound) => ({ build: (...args) => sound.build(...args).catch(() => undefined) }),
  ],
])("the suite fails a back end that %s", async (_, caseName, flaw) => {
  const open = async (calls?: number) => {
    const sound = await kubeVirt.open(calls);
    return Object.assign(Object.create(sound), flaw(sound));
  };
  const revealing = CONFORMANCE.find(({ name }) => name.includes(caseName))!;
  await expect(revealing.run({ ...kubeVirt, open })).rejects.toMatchObject({ name: "AssertionError" });
});
