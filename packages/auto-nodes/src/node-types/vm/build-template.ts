import { computeDigest, getErrorMessage, type InstanceSpec, parseKey, toKey } from "@nodeyard/types";
import { PermanentFailure } from "../permanent-failure.ts";
import { findArchitecture } from "./architecture.ts";
import { checkMaintenanceStrategy } from "./maintenance.ts";
import { InvalidTemplateError, type Platform, type VmOptions } from "./options.ts";
import { applyPlacement } from "./placement.ts";
import { addRootDisk } from "./root-disk.ts";
import { applySize } from "./size.ts";
import type { VmManifest, VmTemplate } from "./vm-template.ts";

/** Applies a node type's fields to its virtualMachineTemplate. */
export function buildVmTemplate(options: VmOptions): VmTemplate {
  try {
    return applyOptions(options);
  } catch (error) {
    if (error instanceof PermanentFailure) throw error;
    // The CRD accepts any object as a template.
    throw new InvalidTemplateError(
      `The virtualMachineTemplate is not shaped like a VirtualMachine. Fix it: ${getErrorMessage(error)}`,
    );
  }
}

function applyOptions(options: VmOptions): VmTemplate {
  const { platform, namespace, resources: declaredResources, ignore: ignoredReasons = [] } = options;
  const base = structuredClone(options.template) as Partial<VmManifest>;
  const instanceTemplate = base.spec?.template;
  const instance = { ...instanceTemplate?.spec };
  const manifest = { ...base, spec: { ...base.spec, template: { ...instanceTemplate, spec: instance } } };

  setRunStrategy(manifest, platform);
  checkCloudInit(instance);
  applySize(manifest, options);
  const imageDisk = addRootDisk(manifest, options);
  applyNetwork(instance, options);
  checkMacAddresses(instance, options);
  addDevices(instance, options);
  applyPlacement(instance, options);
  checkMaintenanceStrategy(manifest);
  const [architecture, hash] = [findArchitecture(instance, options), computeDigest([manifest, imageDisk])];
  return { platform, namespace, manifest, imageDisk, hash, architecture, declaredResources, ignoredReasons };
}

/** A worker must start by itself. On Harvester it stays off after a clean shutdown, like Harvester's own. */
function setRunStrategy({ spec }: VmManifest, platform: Platform): void {
  delete spec.running;
  if (spec.runStrategy && !["Halted", "Manual"].includes(spec.runStrategy)) return;
  spec.runStrategy = platform === "harvester" ? "RerunOnFailure" : "Always";
}

/** A cloud-init volume that has only network data is allowed: the join data is added to it. */
function checkCloudInit({ volumes = [] }: InstanceSpec): void {
  const hasUserData = volumes.some(
    ({ cloudInitNoCloud: noCloud, cloudInitConfigDrive }) =>
      cloudInitConfigDrive ?? noCloud?.userData ?? noCloud?.userDataBase64 ?? noCloud?.secretRef,
  );
  if (!hasUserData) return;
  throw new InvalidTemplateError(
    "The template has a cloud-init volume with user data, and a VM has only one. Move it to the shim's join.cloudInit, or to the property vcluster.com/user-data.",
  );
}

function applyNetwork(instance: InstanceSpec, { network, namespace }: VmOptions): void {
  const devices = ((instance.domain ??= {}).devices ??= {});
  if (network !== undefined || !instance.networks?.length) {
    const isPod = network === undefined || network === "pod";
    const replaced = instance.networks?.[0]?.name;
    // Bridged, because under masquerade all guests have the same address.
    const nic = { name: "default", model: "virtio", bridge: {} };
    const omitReplaced = <T extends { name: string }>(list: T[] = []): T[] =>
      list.filter(({ name }) => name !== replaced && name !== nic.name);
    const source = isPod ? { pod: {} } : { multus: { networkName: network } };
    instance.networks = [{ name: nic.name, ...source }, ...omitReplaced(instance.networks)];
    devices.interfaces = [nic, ...omitReplaced(devices.interfaces)];
  }
  // Harvester's two webhooks look for a bare name in different namespaces.
  for (const { multus } of instance.networks) {
    if (multus) multus.networkName = toKey({ namespace, ...parseKey(multus.networkName) });
  }
}

function checkMacAddresses({ domain, networks = [] }: InstanceSpec, { maxCapacity }: VmOptions): void {
  const isOnMultus = (nic: string): boolean => networks.some(({ name, multus }) => name === nic && multus);
  const fixed = domain?.devices?.interfaces?.find(({ name, macAddress }) => macAddress && isOnMultus(name));
  if (!fixed || (maxCapacity ?? Infinity) <= 1) return;
  throw new InvalidTemplateError(
    `All VMs would have the template's macAddress on the network ${fixed.name}. Remove it, or set maxCapacity: 1.`,
  );
}

function addDevices(instance: InstanceSpec, { devices: wanted = [], platform }: VmOptions): void {
  const names = wanted.flatMap(({ deviceName, count = 1 }) => Array<string>(count).fill(deviceName));
  if (names.length === 0) return;
  const devices = ((instance.domain ??= {}).devices ??= {});
  // On KubeVirt only `gpus` works without a feature gate, and it takes any PCI device.
  const list = platform === "harvester" ? (devices.hostDevices ??= []) : (devices.gpus ??= []);
  // Under a PCIDevice's own name, Harvester would tie the VM to that one device.
  list.push(...names.map((deviceName, index) => ({ name: `nodeyard-device-${index}`, deviceName })));
}
