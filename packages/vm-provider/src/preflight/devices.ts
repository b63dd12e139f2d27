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
import type { Lister } from "../cluster/reader.ts";
import { add, type Amounts } from "./amounts.ts";
import type { CheckContext } from "./check-context.ts";
import type { Host } from "./hosts.ts";
import { checkIommuGroups } from "./iommu.ts";

const reason = "DeviceUnavailable";

/** By host, then by resource: how to enable a device that the host has and does not advertise. */
type DisabledDevices = Map<string, Map<string, string>>;

/** Returns a predicate for the hosts that the user must have meant: those that have the devices, enabled or not. */
export async function checkDevices(
  context: CheckContext,
  configuration: KubeVirtConfiguration | undefined,
): Promise<((host: Host) => boolean) | undefined> {
  const { instance, vmTemplate, hostFilters } = context;
  const wanted: Amounts = {};
  for (const { deviceName } of getPassthroughDevices(instance.domain)) add(wanted, { [deviceName]: 1 });
  const names = Object.keys(wanted);
  if (names.length === 0) {
    const gpu = Object.keys(vmTemplate.declaredResources).find(
      (name) => /\/(gpu|mig-)/.test(name) && getAmount(vmTemplate.declaredResources, name) > 0n,
    );
    const message = `The type declares ${gpu}, and passes no device to its VM. A host's label attaches none: list it under devices.`;
    if (gpu) context.fail(reason, message);
    return undefined;
  }

  const pci = vmTemplate.platform === "harvester" ? await readPciDevices(context) : undefined;
  const disabled: DisabledDevices = pci ? await findDisabledDevices(context, pci) : new Map<string, never>();
  const findProblem = (host: Host): string | undefined => {
    const name = names.find((each) => (host.allocatable[each] ?? 0) < (wanted[each] ?? 0));
    return name && explainMissingDevice(host, name, wanted[name] ?? 0, disabled.get(host.name)?.get(name));
  };
  hostFilters.push({ reason, findProblem });
  if (pci?.claims) {
    const isEnabled = ({ metadata }: PciDevice): boolean =>
      !!pci.claims?.get(metadata.name)?.status?.passthroughEnabled;
    const { problems, warnings } = checkIommuGroups(pci.devices, isEnabled, wanted);
    hostFilters.push({ reason, findProblem: ({ name }) => problems.get(name) });
    context.warnings.push(...warnings);
  }

  const lists = configuration?.permittedHostDevices;
  const permitted = lists && Object.values(lists).flatMap((list) => list.map(({ resourceName }) => resourceName));
  const forbidden = permitted && names.find((name) => !permitted.includes(name));
  if (forbidden)
    hostFilters.push({
      reason,
      findProblem: () => `KubeVirt does not permit ${forbidden}. Add it to permittedHostDevices.`,
    });
  return (host) => names.every((name) => Object.hasOwn(host.allocatable, name) || disabled.get(host.name)?.has(name));
}

function explainMissingDevice({ allocatable }: Host, name: string, count: number, fix: string | undefined): string {
  const offered = allocatable[name] ?? 0;
  if (offered > 0) return `it offers ${offered} of ${name}, and the type needs ${count}. ${fix ?? "Lower the count."}`;
  if (fix) return `it does not offer its ${name}. ${fix}`;
  const others = Object.keys(allocatable).filter((each) => allocatable[each] && /^(?!.*kubevirt\.io\/).*\//.test(each));
  const instead = others.length > 0 ? `, or set deviceName to one of ${others.slice(0, 5).join(", ")}` : "";
  return `it offers no ${name}. Enable passthrough for the device${instead}.`;
}

interface PciInventory {
  devices: PciDevice[];
  claims?: Lister<PciDeviceClaim>;
}

async function readPciDevices(context: CheckContext): Promise<PciInventory> {
  const [devices, claims] = await Promise.all([
    context.read(PciDevices, {
      trim({ metadata: { name, uid, resourceVersion }, status = {} }) {
        const { nodeName, resourceName, iommuGroup, kernelDriverInUse } = status;
        return {
          metadata: { name, uid, resourceVersion },
          status: { nodeName, resourceName, iommuGroup, kernelDriverInUse },
        };
      },
    }),
    context.read(PciDeviceClaims),
  ]);
  return { devices: devices?.list() ?? [], claims };
}

async function findDisabledDevices(context: CheckContext, { devices, claims }: PciInventory): Promise<DisabledDevices> {
  const vgpus = await context.read(VgpuDevices);
  const wanted = new Set(getPassthroughDevices(context.instance.domain).map(({ deviceName }) => deviceName));
  const disabled: DisabledDevices = new Map();
  const record = (host: string | undefined, resource: string | undefined, fix: () => string): void => {
    if (!host || !resource || !wanted.has(resource)) return;
    disabled.set(host, (disabled.get(host) ?? new Map<string, string>()).set(resource, fix()));
  };
  for (const { metadata, status } of devices) {
    const claim = claims?.get(metadata.name);
    if (claim?.status?.passthroughEnabled) continue;
    record(status?.nodeName, status?.resourceName, () =>
      claim
        ? `Passthrough for the PCI device ${metadata.name} is not in effect yet. See the log of pcidevices-controller.`
        : `Enable passthrough for the PCI device ${metadata.name}.`,
    );
  }
  for (const { metadata, spec, status } of vgpus?.list().filter((vgpu) => !vgpu.spec?.enabled) ?? []) {
    for (const type of Object.keys(status?.availableTypes ?? {})) {
      const resource = `nvidia.com/${type.replace(/[ ./]/g, "_")}`;
      record(spec?.nodeName, resource, () => `Enable the vGPU device ${metadata.name} with the type ${type}.`);
    }
  }
  return disabled;
}
