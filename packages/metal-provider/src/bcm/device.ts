// BCM's devices, and which of them may be wiped.
import { isIP } from "node:net";
import type { NodeProvider } from "@nodeyard/types";
import { type Failure, type Host, type KnownDevice, listHosts } from "../hosts/record.ts";

export interface Category {
  uuid: string;
  dataNode?: boolean;
  roles?: { childType?: string }[];
}

/** The fields that are used. An object from BCM has many more, and all go back in an update. */
export interface Device extends Category {
  hostname: string;
  childType?: string;
  mac?: string;
  category?: string;
  powerControl?: string;
  provisioningInterface?: string;
  interfaces?: { uuid?: string; ip?: string }[];
  installMode?: string;
  nextBootInstallMode?: string;
  finalize?: string;
  extra_values?: Record<string, unknown> | null;
}

/** Other hosts depend on a node that has one of these. */
const INFRASTRUCTURE_ROLES = ["HeadNodeRole", "BootRole", "ProvisioningRole", "StorageRole"];
const REMOVE = "Remove it from nodes.";

export function isUuid(value: unknown): boolean {
  return typeof value === "string" && /^(?![0-]+$)[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$/i.test(value);
}

export function toKnownDevice(device: Device): KnownDevice {
  const { ip = "" } = device.interfaces?.find(({ uuid }) => uuid === device.provisioningInterface) ?? {};
  return { uuid: device.uuid, mac: device.mac ?? "", address: isIP(ip) && ip !== "0.0.0.0" ? ip : device.hostname };
}

/** Why the device that BCM returned is not the host that is meant. */
export function findIdentityProblem({ access, device: known }: Host, device: Device): Failure | undefined {
  if (device.hostname !== access.name)
    return { reason: "DeviceNotFound", message: `BCM calls that device ${device.hostname}. List it by its host name.` };
  if (!isUuid(device.uuid))
    return { reason: "UnsupportedDevice", message: "BCM gives it no UUID. Version 10 or later is needed." };
  if (!known || (known.uuid === device.uuid && known.mac === (device.mac ?? ""))) return undefined;
  return {
    reason: "DeviceChanged",
    message: `its name now belongs to a device with another UUID or MAC address. To have that one wiped, remove it from nodes and list it again.`,
  };
}

/** Why it must not, or cannot, be re-imaged. */
export function findReimageProblem(device: Device, category: Category | undefined): Failure | undefined {
  const roles = [...(device.roles ?? []), ...(category?.roles ?? [])].map(({ childType }) => childType);
  const role = INFRASTRUCTURE_ROLES.find((each) => roles.includes(each));
  const refuse = (message: string, reason = "UnsupportedDevice"): Failure => ({ reason, message });
  if (device.childType === "HeadNode" || role === "HeadNodeRole")
    return refuse(`it is a head node, which is never touched. ${REMOVE}`, "HeadNode");
  if (device.childType !== "PhysicalNode") return refuse(`it is a ${device.childType}, not a PhysicalNode. ${REMOVE}`);
  if (role) return refuse(`it has the ${role}, so other hosts depend on it. ${REMOVE}`);
  if (!category) return refuse("BCM does not show its category, which may protect its data. Give it one.");
  if (device.dataNode || category.dataNode) {
    return refuse(
      "it or its category has dataNode set, so BCM would wait for someone to confirm each re-image. Unset that, or remove it from nodes.",
      "DataNode",
    );
  }
  if (!device.powerControl || device.powerControl === "none")
    return refuse("its powerControl is none, so BCM cannot restart it. Set up its BMC.", "NoPowerControl");
  return undefined;
}

/** The NodeProvider that lists this device under ssh, by its name or by any of its addresses. */
export function findSshListing(providers: NodeProvider[], device: Device): string | undefined {
  const name = device.hostname.toLowerCase();
  const isSame = (address: string): boolean =>
    `${address.toLowerCase()}.`.startsWith(`${name}.`) || (device.interfaces ?? []).some(({ ip }) => ip === address);
  return providers.find((each) => each.spec.ssh && listHosts(each).some(({ address }) => isSame(address)))?.metadata
    .name;
}
