// A VM gets a PCI device only if no host driver holds another of its IOMMU group, such as a GPU's audio function.
// Harvester enables the others only for a VM that names one specific device, and ours name a resource.
import { groupBy, type PciDevice } from "@nodeyard/types";

/** The drivers that VFIO accepts in a group. */
const VFIO_COMPATIBLE_DRIVERS = ["", "vfio-pci", "pci-stub", "pcieport"];

export interface IommuResult {
  /** By host: what follows "Host NAME matches, but". */
  problems: Map<string, string>;
  warnings: string[];
}

/** `wanted` holds how many of each resource a VM takes. */
export function checkIommuGroups(
  devices: PciDevice[],
  isEnabled: (device: PciDevice) => boolean,
  wanted: Record<string, number>,
): IommuResult {
  const result: IommuResult = { problems: new Map(), warnings: [] };
  const grouped = devices.filter(({ status }) => status?.iommuGroup);
  const groups = groupBy(grouped, ({ status }) => `${status?.nodeName}/${status?.iommuGroup}`);
  const formatNames = (list: PciDevice[]): string =>
    list
      .map(({ metadata }) => metadata.name)
      .sort()
      .join(", ");
  for (const group of groups.values()) {
    const offered = group.filter((device) => wanted[device.status?.resourceName ?? ""] && isEnabled(device));
    if (!offered[0]) continue;
    const { nodeName = "", iommuGroup, resourceName = "" } = offered[0].status ?? {};
    const boundToHost = group.filter(
      (device) => !isEnabled(device) && !VFIO_COMPATIBLE_DRIVERS.includes(device.status?.kernelDriverInUse ?? ""),
    );
    if (boundToHost.length > 0) {
      // The kubelet may hand out any device of the resource, so one such group rules out the host.
      const problem = `its ${resourceName} is in the IOMMU group ${iommuGroup}, which the host still uses. Enable passthrough for ${formatNames(boundToHost)} too.`;
      result.problems.set(nodeName, problem);
    }
    const sameResource = offered.filter(({ status }) => status?.resourceName === resourceName);
    if (sameResource.length > (wanted[resourceName] ?? 0)) {
      result.warnings.push(
        `${formatNames(sameResource)} share an IOMMU group, which only one VM can use. Set count to ${sameResource.length}.`,
      );
    }
  }
  return { ...result, warnings: result.warnings.sort().slice(0, 3) };
}
