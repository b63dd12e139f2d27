import { isIPv4 } from "node:net";
import type { ClusterNetworking } from "@nodeyard/types";

export interface HostRange {
  /** A CIDR or an address. */
  range: string;
  use: "Services" | "pods" | "nodes";
}

function parseRange(text: string): { start: number; size: number } | undefined {
  const [address = "", length = "32"] = text.split("/");
  if (!isIPv4(address)) return undefined;
  const size = 2 ** (32 - Number(length));
  const number = Buffer.from(address.split(".").map(Number)).readUInt32BE();
  return { start: number - (number % size), size };
}

function overlaps(a: string, b: string): boolean {
  const [left, right] = [parseRange(a), parseRange(b)];
  return !!left && !!right && left.start < right.start + right.size && right.start < left.start + left.size;
}

/** That of the Service kubernetes. */
export function getFirstAddress(cidr: string): string {
  const bytes = Buffer.alloc(4);
  bytes.writeUInt32BE((parseRange(cidr)?.start ?? 0) + 1);
  return bytes.join(".");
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
