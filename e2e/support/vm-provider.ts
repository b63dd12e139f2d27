import { type ApiError, getObjectPath } from "@nodeyard/kube";
import { type Cluster, type Lab, type ServiceOptions, until } from "@nodeyard/lab";
import {
  DataVolumes,
  type HarvesterSpec,
  type KubeObject,
  type Labels,
  PersistentVolumeClaims,
  Pods,
  type Resource,
  Secrets,
  VirtualMachineInstances,
  VirtualMachines,
} from "@nodeyard/types";
import { createUniqueName } from "./lab.ts";
import { createProviderFixture, installProvider } from "./provider.ts";

export const SMALL_VM = { cpu: 1, memory: "1Gi" };

/** vm-provider, with no RBAC rules but its chart's, and the join Secrets of the namespace `claims`. */
export async function startVmProvider(lab: Lab, host: Cluster, values: object = {}) {
  const options = await installProvider(host, "vm-provider", values);
  const provider = {
    service: await lab.startService("vm-provider", options),
    /** The logs of the processes that have been stopped. */
    earlierLogs: "",
    async restart(config: ServiceOptions["config"] = options.config) {
      await provider.service.stop("SIGKILL");
      provider.earlierLogs += provider.service.log();
      provider.service = await lab.startService("vm-provider", { ...options, config });
    },
    /**
     * Ends the grace period of every VM for the time of `check`. A short period from the start would race with KubeVirt,
     * and fail a VM before it has reached the state under test.
     */
    async afterGracePeriod(check: () => Promise<void>) {
      await provider.restart({ ...values, gracePeriod: "1ms" });
      await check().finally(() => provider.restart());
    },
  };
  return provider;
}

export function buildHarvesterSpec(
  nodeTypes: HarvesterSpec["nodeTypes"],
  rest: Partial<HarvesterSpec> = {},
): HarvesterSpec {
  const clusterRef = { namespace: "vms", kubeconfigSecretRef: { name: "harvester" } };
  return { clusterRef, image: "default/ubuntu-24.04", network: "default/vlan10", diskSize: "10Gi", nodeTypes, ...rest };
}

/** NodeProviders and claims on the host, and what they create in the namespace `vms` of the infrastructure cluster. */
export function createVmFixture(host: Cluster, infrastructure: Cluster) {
  const fixture = createProviderFixture(host);
  const claim = async (
    providerRef: string,
    typeRef: string,
    properties?: Labels,
    spec?: { nativeProviderID: boolean },
  ) => {
    const machine = await fixture.claim(providerRef, typeRef, { properties, spec });
    const ref = { namespace: "vms", name: machine.name };
    const launchers = () =>
      infrastructure.client.list(Pods, { labelSelector: `nodeyard.dev/claim-uid=${machine.uid}` });
    /** Evicts the launcher pod, as a drain of its host does. Returns the response. */
    const evict = async () => {
      const { name, namespace } = (await launchers())[0]!.metadata;
      const body = { apiVersion: "policy/v1", kind: "Eviction", metadata: { name, namespace } };
      return infrastructure.client
        .json({ method: "POST", path: `${getObjectPath(Pods, body.metadata)}/eviction`, body })
        .then(
          () => "evicted",
          ({ code, status }: ApiError) => `${code} ${status.message}`,
        );
    };
    return {
      ...machine,
      ref,
      vm: () => infrastructure.client.get(VirtualMachines, ref),
      instance: () => infrastructure.client.get(VirtualMachineInstances, ref),
      traces: () => listLeftovers(infrastructure, machine.uid),
      launchers,
      evict,
    };
  };
  return { ...fixture, claim };
}

/** A NodeProvider of its own, whose only type is called `t`. */
export async function offerOne(fixture: ReturnType<typeof createVmFixture>, spec: object) {
  const name = createUniqueName("vms");
  await fixture.offer(name, spec);
  const published = () => fixture.getNodeType(name, "t");
  const claim = (properties?: Labels) => fixture.claim(name, "t", properties);
  const claimNative = () => fixture.claim(name, "t", undefined, { nativeProviderID: true });
  const running = async (properties?: Labels) => {
    await until(`${name} to be available`, async () => ((await published()) ?? { available: 0 }).available !== 0);
    const machine = await claim(properties);
    await until(`${machine.name} to run`, async () => (await machine.status())?.reason === "Running");
    return machine;
  };
  return { status: () => fixture.getStatus(name), published, claim, claimNative, running };
}

export async function listLeftovers({ client }: Cluster, claimUid: string): Promise<string[]> {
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
