// What Harvester's webhooks do to a new VM. An error that they do not classify has the code 500.
import type { Client } from "@nodeyard/kube";
import {
  CLUSTER_NETWORK_LABEL,
  type Domain,
  formatQuantity,
  getAmount,
  getClusterNetworkLabel,
  HarvesterSettings,
  type InstanceSpec,
  NetworkAttachments,
  parseKey,
  parseQuantity,
  PciDevices,
  VgpuDevices,
  type VirtualMachine,
} from "@nodeyard/types";
import { buildDenial, type User } from "../admission.ts";
import { checkDisks } from "./disks.ts";

export async function mutateVm(client: Client, vm: VirtualMachine, user: User): Promise<void> {
  await checkDisks(client, vm, user);
  const instance = vm.spec.template.spec;
  const domain = (instance.domain ??= {});
  instance.terminationGracePeriodSeconds = 120;
  await moveDevices(client, domain);
  const setting = await client.get(HarvesterSettings, { name: "overcommit-config" });
  overcommit(domain, setting?.value);
  await addNetworkAffinity(client, instance);
  for (const [index, nic] of (domain.devices?.interfaces ?? []).entries())
    nic.macAddress ??= `02:00:00:00:00:0${index}`;
}

async function moveDevices(client: Client, { devices = {} }: Domain): Promise<void> {
  if (devices.gpus) devices.hostDevices = [...(devices.hostDevices ?? []), ...devices.gpus];
  delete devices.gpus;
  if (!devices.hostDevices?.length) return;
  const [pci, vgpus] = await Promise.all([client.list(PciDevices), client.list(VgpuDevices)]);
  const known = [
    ...pci.map(({ status }) => status?.resourceName),
    ...vgpus.map(({ spec }) => `nvidia.com/${spec?.vGPUTypeName?.replaceAll(" ", "_")}`),
  ];
  const unknown = devices.hostDevices.find(({ deviceName }) => !known.includes(deviceName));
  if (unknown) throw buildDenial(500, `no device has the resource name ${unknown.deviceName}`);
}

/** The VM's own requests are overwritten. */
export function overcommit(domain: Domain, setting?: string): void {
  const limits = domain.resources?.limits ?? {};
  if (!limits.memory) throw new Error("a VM needs a memory limit");
  const percent = JSON.parse(setting || '{"cpu":1000,"memory":150}') as { cpu: number; memory: number };
  const share = (name: "cpu" | "memory", step: string): string => {
    const amount = (getAmount(limits, name) * 100n) / BigInt(percent[name]);
    return formatQuantity(amount - (amount % parseQuantity(step)));
  };
  const memory = domain.devices?.hostDevices?.length ? limits.memory : share("memory", "1Mi");
  domain.resources = { limits, requests: { cpu: share("cpu", "1m"), memory } };
  domain.memory = { guest: limits.memory };
  domain.cpu = { ...domain.cpu, maxSockets: 1 };
}

async function addNetworkAffinity(client: Client, instance: InstanceSpec): Promise<void> {
  for (const name of (instance.networks ?? []).flatMap(({ multus }) => multus?.networkName ?? [])) {
    const network = await client.get(NetworkAttachments, { namespace: "default", ...parseKey(name) });
    if (!network) throw buildDenial(500, `the network ${name} does not exist`);
    const carrier = network.metadata.labels?.[CLUSTER_NETWORK_LABEL];
    if (!carrier) continue;
    const affinity = ((instance.affinity ??= {}).nodeAffinity ??= {});
    const { nodeSelectorTerms } = (affinity.requiredDuringSchedulingIgnoredDuringExecution ??= {
      nodeSelectorTerms: [{}],
    });
    for (const term of nodeSelectorTerms)
      (term.matchExpressions ??= []).push({ key: getClusterNetworkLabel(carrier), operator: "In", values: ["true"] });
  }
}
