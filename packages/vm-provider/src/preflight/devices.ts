import {
  getAmount,
  getPassthroughDevices,
  type KubeVirtConfiguration,
  type PciDevice,
  type PciDeviceClaim,
  PciDeviceClaims,
  PciDevices,
  VgpuDevices,
} from "@nodeyard/types";
import type { Shelf } from "../site/survey.ts";
import { add, type Amounts } from "./amounts.ts";
import type { Host } from "./hosts.ts";
import type { Inspection } from "./inspection.ts";
import { checkIommuGroups } from "./iommu.ts";

const reason = "DeviceUnavailable";

/** By host, then by resource: what to do about a device that is in the host and is not offered. */
type Dormant = Map<string, Map<string, string>>;

/** Gives a test for the hosts that the user must have meant: those that have the devices, offered or not. */
export async function checkDevices(
  inspection: Inspection,
  configuration: KubeVirtConfiguration | undefined,
): Promise<((host: Host) => boolean) | undefined> {
  const { instance, blueprint, rules } = inspection;
  const wanted: Amounts = {};
  for (const { deviceName } of getPassthroughDevices(instance.domain)) add(wanted, { [deviceName]: 1 });
  const names = Object.keys(wanted);
  if (names.length === 0) {
    const gpu = Object.keys(blueprint.declared).find(
      (name) => /\/(gpu|mig-)/.test(name) && getAmount(blueprint.declared, name) > 0n,
    );
    const message = `The type declares ${gpu}, and passes no device to its VM. A host's label attaches none: list it under devices.`;
    if (gpu) inspection.fail(reason, message);
    return undefined;
  }

  const pci = blueprint.platform === "harvester" ? await readPciDevices(inspection) : undefined;
  const dormant: Dormant = pci ? await dormantDevices(inspection, pci) : new Map<string, never>();
  const faultOf = (host: Host): string | undefined => {
    const name = names.find((each) => (host.allocatable[each] ?? 0) < (wanted[each] ?? 0));
    return name && shortage(host, name, wanted[name] ?? 0, dormant.get(host.name)?.get(name));
  };
  rules.push({ reason, faultOf });
  if (pci?.claims) {
    const isEnabled = ({ metadata }: PciDevice): boolean =>
      !!pci.claims?.get(metadata.name)?.status?.passthroughEnabled;
    const { faults, warnings } = checkIommuGroups(pci.devices, isEnabled, wanted);
    rules.push({ reason, faultOf: ({ name }) => faults.get(name) });
    inspection.warnings.push(...warnings);
  }

  const lists = configuration?.permittedHostDevices;
  const permitted = lists && Object.values(lists).flatMap((list) => list.map(({ resourceName }) => resourceName));
  const barred = permitted && names.find((name) => !permitted.includes(name));
  if (barred)
    rules.push({ reason, faultOf: () => `KubeVirt does not permit ${barred}. Add it to permittedHostDevices.` });
  return (host) => names.every((name) => Object.hasOwn(host.allocatable, name) || dormant.get(host.name)?.has(name));
}

function shortage({ allocatable }: Host, name: string, count: number, mend: string | undefined): string {
  const offered = allocatable[name] ?? 0;
  if (offered > 0) return `it offers ${offered} of ${name}, and the type needs ${count}. ${mend ?? "Lower the count."}`;
  if (mend) return `it does not offer its ${name}. ${mend}`;
  const others = Object.keys(allocatable).filter((each) => allocatable[each] && /^(?!.*kubevirt\.io\/).*\//.test(each));
  const instead = others.length > 0 ? `, or set deviceName to one of ${others.slice(0, 5).join(", ")}` : "";
  return `it offers no ${name}. Enable passthrough for the device${instead}.`;
}

interface PciInventory {
  devices: PciDevice[];
  claims?: Shelf<PciDeviceClaim>;
}

async function readPciDevices(inspection: Inspection): Promise<PciInventory> {
  const [devices, claims] = await Promise.all([
    inspection.read(PciDevices, {
      trim({ metadata: { name, uid, resourceVersion }, status = {} }) {
        const { nodeName, resourceName, iommuGroup, kernelDriverInUse } = status;
        return {
          metadata: { name, uid, resourceVersion },
          status: { nodeName, resourceName, iommuGroup, kernelDriverInUse },
        };
      },
    }),
    inspection.read(PciDeviceClaims),
  ]);
  return { devices: devices?.list() ?? [], claims };
}

async function dormantDevices(inspection: Inspection, { devices, claims }: PciInventory): Promise<Dormant> {
  const vgpus = await inspection.read(VgpuDevices);
  const wanted = new Set(getPassthroughDevices(inspection.instance.domain).map(({ deviceName }) => deviceName));
  const dormant: Dormant = new Map();
  const note = (host: string | undefined, resource: string | undefined, mend: () => string): void => {
    if (!host || !resource || !wanted.has(resource)) return;
    dormant.set(host, (dormant.get(host) ?? new Map<string, string>()).set(resource, mend()));
  };
  for (const { metadata, status } of devices) {
    const claim = claims?.get(metadata.name);
    if (claim?.status?.passthroughEnabled) continue;
    note(status?.nodeName, status?.resourceName, () =>
      claim
        ? `Passthrough for the PCI device ${metadata.name} is not in effect yet. See the log of pcidevices-controller.`
        : `Enable passthrough for the PCI device ${metadata.name}.`,
    );
  }
  for (const { metadata, spec, status } of vgpus?.list().filter((vgpu) => !vgpu.spec?.enabled) ?? []) {
    for (const type of Object.keys(status?.availableTypes ?? {})) {
      const resource = `nvidia.com/${type.replace(/[ ./]/g, "_")}`;
      note(spec?.nodeName, resource, () => `Enable the vGPU device ${metadata.name} with the type ${type}.`);
    }
  }
  return dormant;
}
