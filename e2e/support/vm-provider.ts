import type { Cluster, Lab } from "@nodeyard/lab";
import { installRelease, RoleBindings, Roles, until } from "@nodeyard/lab";
import {
  DataVolumes,
  type HarvesterSpec,
  type KubeObject,
  type Labels,
  MachineClaims,
  NodeProviders,
  PersistentVolumeClaims,
  Pods,
  type Resource,
  Secrets,
  VirtualMachineInstances,
  VirtualMachines,
} from "@nodeyard/types";
import { uniqueName } from "./lab.ts";

export const JOIN_SECRET = "s3cret-token";
export const SMALL_VM = { cpu: 1, memory: "1Gi" };

/** vm-provider, with no rights but its chart's, and the join Secrets of the namespace `claims`. */
export async function startVmProvider(lab: Lab, host: Cluster, values: object = {}) {
  await host.addNamespace("claims");
  const options = await installRelease(host, "vm-provider", { namespace: "nodeyard" }, values);
  const metadata = { namespace: "claims", name: "joins" };
  await host.client.create(Roles, { metadata, rules: [{ apiGroups: [""], resources: ["secrets"], verbs: ["get"] }] });
  await host.client.create(RoleBindings, {
    metadata,
    roleRef: { kind: "Role", name: "joins" },
    subjects: [{ kind: "ServiceAccount", namespace: "nodeyard", name: "vm-provider" }],
  });
  const start = () => lab.startService("vm-provider", { ...options, flags: ["--no-leader-elect"] });
  const provider = {
    service: await start(),
    async restart() {
      await provider.service.stop("SIGKILL");
      provider.service = await start();
    },
  };
  return provider;
}

export function harvesterSpec(nodeTypes: HarvesterSpec["nodeTypes"], rest: Partial<HarvesterSpec> = {}): HarvesterSpec {
  const clusterRef = { namespace: "vms", kubeconfigSecretRef: { name: "harvester" } };
  return { clusterRef, image: "default/ubuntu-24.04", network: "default/vlan10", diskSize: "10Gi", nodeTypes, ...rest };
}

/** NodeProviders and claims on the host, and what they make in the namespace `vms` of the site. */
export function vmDesk(host: Cluster, site: Cluster) {
  const statusOf = async (name: string) => (await host.client.get(NodeProviders, { name }))?.status;
  return {
    statusOf,
    offer: (name: string, spec: object) => host.client.apply(NodeProviders, { metadata: { name }, spec }),
    typeOf: async (name: string, type: string) => (await statusOf(name))?.nodeTypes?.find((each) => each.name === type),
    async claim(providerRef: string, typeRef: string, properties?: Labels) {
      const name = uniqueName("machine");
      const metadata = { namespace: "claims", name };
      await host.client.create(Secrets, { metadata, stringData: { userdata: `#cloud-config\n# ${JOIN_SECRET}` } });
      const spec = { providerRef, typeRef, tenant: "team", pool: providerRef, properties, joinSecretRef: { name } };
      const { uid = "" } = (await host.client.create(MachineClaims, { metadata, spec })).metadata;
      const ref = { namespace: "vms", name };
      const read = () => host.client.get(MachineClaims, metadata);
      return {
        name,
        ref,
        read,
        status: async () => (await read())?.status,
        vm: () => site.client.get(VirtualMachines, ref),
        instance: () => site.client.get(VirtualMachineInstances, ref),
        traces: () => tracesOf(site, uid),
        launchers: () => site.client.list(Pods, { labelSelector: `nodeyard.dev/claim-uid=${uid}` }),
        release: () => host.client.delete(MachineClaims, metadata),
      };
    },
  };
}

/** A NodeProvider of its own, whose only type is called `t`. */
export async function offerOne(desk: ReturnType<typeof vmDesk>, spec: object) {
  const name = uniqueName("vms");
  await desk.offer(name, spec);
  const published = () => desk.typeOf(name, "t");
  const claim = (properties?: Labels) => desk.claim(name, "t", properties);
  const running = async (properties?: Labels) => {
    await until(`${name} to be available`, async () => ((await published()) ?? { available: 0 }).available !== 0);
    const machine = await claim(properties);
    await until(`${machine.name} to run`, async () => (await machine.status())?.reason === "Running");
    return machine;
  };
  return { status: () => desk.statusOf(name), published, claim, running };
}

export async function tracesOf({ client }: Cluster, claimUid: string): Promise<string[]> {
  const kinds: Resource<KubeObject>[] = [
    Secrets,
    VirtualMachines,
    VirtualMachineInstances,
    DataVolumes,
    PersistentVolumeClaims,
  ];
  const lists = kinds.map((resource) => client.list(resource, { labelSelector: `nodeyard.dev/claim-uid=${claimUid}` }));
  return (await Promise.all(lists)).flat().map(({ kind, metadata }) => `${kind} ${metadata.name}`);
}
