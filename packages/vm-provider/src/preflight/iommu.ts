// A VM gets a PCI device only if no host driver holds another of its IOMMU group, such as a GPU's audio function.
// Harvester enables the others only for a VM that names one very device, and ours name a resource.
import type { PciDevice } from "@nodeyard/types";

/** The drivers that VFIO accepts in a group. */
const HARMLESS_DRIVERS = ["", "vfio-pci", "pci-stub", "pcieport"];

export interface GroupFindings {
  /** By host: what follows "Host NAME matches, but". */
  faults: Map<string, string>;
  warnings: string[];
}

/** `wanted` holds how many of each resource a VM takes. */
export function checkIommuGroups(
  devices: PciDevice[],
  isEnabled: (device: PciDevice) => boolean,
  wanted: Record<string, number>,
): GroupFindings {
  const findings: GroupFindings = { faults: new Map(), warnings: [] };
  const groups = new Map<string, PciDevice[]>();
  for (const device of devices) {
    const { nodeName, iommuGroup } = device.status ?? {};
    const key = `${nodeName}/${iommuGroup}`;
    if (iommuGroup) groups.set(key, [...(groups.get(key) ?? []), device]);
  }
  const namesOf = (list: PciDevice[]): string =>
    list
      .map(({ metadata }) => metadata.name)
      .sort()
      .join(", ");
  for (const group of groups.values()) {
    const offered = group.filter((device) => wanted[device.status?.resourceName ?? ""] && isEnabled(device));
    if (!offered[0]) continue;
    const { nodeName = "", iommuGroup, resourceName = "" } = offered[0].status ?? {};
    const held = group.filter(
      (device) => !isEnabled(device) && !HARMLESS_DRIVERS.includes(device.status?.kernelDriverInUse ?? ""),
    );
    if (held.length > 0) {
      // The kubelet may hand out any device of the resource, so one such group rules out the host.
      const fault = `its ${resourceName} is in the IOMMU group ${iommuGroup}, which the host still uses. Enable passthrough for ${namesOf(held)} too.`;
      findings.faults.set(nodeName, fault);
    }
    const alike = offered.filter(({ status }) => status?.resourceName === resourceName);
    if (alike.length > (wanted[resourceName] ?? 0)) {
      findings.warnings.push(
        `${namesOf(alike)} share an IOMMU group, which only one VM can use. Set count to ${alike.length}.`,
      );
    }
  }
  return { ...findings, warnings: findings.warnings.sort().slice(0, 3) };
}
