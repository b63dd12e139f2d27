import { isIPv4 } from "node:net";
import { type ClusterNetworking, getAddressInRange, parseIPv4Range } from "@nodeyard/types";

export interface HostRange {
  /** A CIDR or an address. */
  range: string;
  use: "Services" | "pods" | "nodes";
}

function overlaps(a: string, b: string): boolean {
  if (![a, b].every((text) => isIPv4(text.split("/")[0] ?? ""))) return false;
  const [left, right] = [parseIPv4Range(a), parseIPv4Range(b)];
  return left.start < right.start + right.size && right.start < left.start + left.size;
}

/** That of the Service kubernetes. */
export function getFirstAddress(cidr: string): string {
  return getAddressInRange(cidr, 1);
}

/** One message for each of the tenant's ranges that hides something from its machines. */
export function describeClashes(network: ClusterNetworking, hostRanges: HostRange[], endpoint: string[]): string[] {
  return (["podCIDR", "serviceCIDR"] as const).flatMap((key) => {
    const subject = `networking.${key} ${network[key]}`;
    const fix = "Choose another range for a new cluster.";
    const address = endpoint.find((each) => overlaps(network[key], each));
    if (address) return `${subject} holds the endpoint's address ${address}, so machines may not reach it. ${fix}`;
    const clash = hostRanges.find(({ range }) => overlaps(network[key], range));
    return clash
      ? `${subject} overlaps ${clash.range} of the host's ${clash.use}. That matters if the machines are on the host's network, as VMs on its pod network are. ${fix}`
      : [];
  });
}
