// Finds VMs by their labels and annotations, for when the host cluster has lost their claims and its ledger.
import { ROOT_DISK } from "@nodeyard/auto-nodes/node-types";
import type { Client } from "@nodeyard/kube";
import type { Known, Location, Machine } from "@nodeyard/provider";
import {
  GROUP,
  HarvesterAnnotation,
  type KubeObject,
  type Labels,
  type NodeProvider,
  NodeyardLabel,
  parseKey,
  type VirtualMachine,
  VirtualMachines,
} from "@nodeyard/types";
import { getClaimKey, getDiskName } from "../template/ownership.ts";
import { toDiskLocation } from "./disk-kinds.ts";

/** The name is not enough: two host clusters may share a namespace of VMs, and give their providers the same name. */
const PROVIDER_UID = `${GROUP}/provider-uid`;
const PROVIDER = `${GROUP}/provider`;
const NODE_TYPE = `${GROUP}/node-type`;

export function buildOriginAnnotations({ metadata }: NodeProvider, { claim }: Machine): Labels {
  return { [PROVIDER_UID]: metadata.uid ?? "", [PROVIDER]: metadata.name, [NODE_TYPE]: claim.spec.typeRef };
}

/**
 * The provider's VMs that are not known. A restored NodeProvider has a new UID, and its known VMs carry its earlier
 * ones.
 */
export function selectUnknown(vms: KubeObject[], { metadata }: NodeProvider, known: Known): KubeObject[] {
  const isKnown = (vm: KubeObject): boolean => known.hasMachine(vm.metadata.labels?.[NodeyardLabel.claimUid] ?? "");
  const isClaimed = (vm: KubeObject): boolean => known.hasClaim(getClaimKey(vm) ?? "");
  const getProviderUid = (vm: KubeObject): string | undefined => vm.metadata.annotations?.[PROVIDER_UID];
  const candidates = vms.filter((vm) => (vm.metadata.annotations?.[PROVIDER] ?? metadata.name) === metadata.name);
  // A clone of a VM has its labels, but not its name.
  const unknown = candidates.filter(
    (vm) => !isKnown(vm) && vm.metadata.labels?.[NodeyardLabel.claim] === vm.metadata.name,
  );
  if (unknown.length === 0) return [];
  const uids = new Set([metadata.uid, ...candidates.filter((vm) => isKnown(vm) || isClaimed(vm)).map(getProviderUid)]);
  uids.delete(undefined);
  return unknown.filter((vm) => isClaimed(vm) || uids.has(getProviderUid(vm)));
}

/** Confirms each cached VM with a live read. */
export async function readMachines(
  client: Client,
  cached: KubeObject[],
  provider: NodeProvider,
  clusterLocation: Location,
): Promise<Machine[]> {
  const machines: Machine[] = [];
  for (const { metadata } of cached) {
    const vm = await client.get(VirtualMachines, metadata);
    if (vm && vm.metadata.uid === metadata.uid) machines.push(describeMachine(vm, provider, clusterLocation));
  }
  return machines;
}

function describeMachine(vm: VirtualMachine, provider: NodeProvider, clusterLocation: Location): Machine {
  const { namespace = "", name, labels = {}, annotations = {} } = vm.metadata;
  const claim = {
    metadata: { ...parseKey(getClaimKey(vm) ?? ""), uid: labels[NodeyardLabel.claimUid] },
    spec: {
      providerRef: provider.metadata.name,
      typeRef: annotations[NODE_TYPE] ?? "",
      tenant: labels[NodeyardLabel.tenant] ?? "",
      pool: labels[NodeyardLabel.pool] ?? "",
      joinSecretRef: { name },
    },
  };
  const root = getDiskName({ claim, location: { name } }, ROOT_DISK);
  const hasImageDisk = annotations[HarvesterAnnotation.disks]?.includes(`"${root}"`) ?? false;
  return { claim, location: { namespace, name, ...toDiskLocation(hasImageDisk, vm.spec), ...clusterLocation } };
}
