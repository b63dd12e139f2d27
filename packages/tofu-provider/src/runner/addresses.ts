import { isIP } from "node:net";
import { IP_ADDRESS_TYPES, type MachineAddress, NAME_ADDRESS_TYPES } from "@nodeyard/types";

/** From a node module's output `addresses`. An address that the cloud has not given is empty or null there. */
export function readAddresses(output: unknown): MachineAddress[] | undefined {
  if (!Array.isArray(output)) return undefined;
  const entries = (output as (string | Partial<MachineAddress> | null)[]).flatMap((entry) => {
    const { type = "InternalIP", address } = typeof entry === "string" ? { address: entry } : (entry ?? {});
    return address && typeof address === "string" ? { type, address } : [];
  });
  const ips = entries.filter(({ type, address }) => IP_ADDRESS_TYPES.includes(type) && isIP(address));
  // A claim's addresses replace the kubelet's, so names alone would leave the Node with no IP address.
  return ips.length > 0 ? [...ips, ...entries.filter(({ type }) => NAME_ADDRESS_TYPES.includes(type))] : [];
}
