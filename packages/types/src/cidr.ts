import { isIPv4, isIPv6 } from "node:net";

export function isCidr(text: string): boolean {
  const [, address = "", length] = /^([0-9a-fA-F:.]+)\/(\d{1,3})$/.exec(text) ?? [];
  return (isIPv4(address) && Number(length) <= 32) || (isIPv6(address) && Number(length) <= 128);
}

/** As numbers. `address` is the one that was written, and `start` the first of its range. */
export interface IPv4Range {
  address: number;
  start: number;
  size: number;
  length: number;
}

/** It takes a CIDR, or one address. */
export function parseIPv4Range(text: string): IPv4Range {
  const [octets = "", length = "32"] = text.split("/");
  const address = octets.split(".").reduce((sum, octet) => sum * 256 + Number(octet), 0);
  const size = 2 ** (32 - Number(length));
  return { address, start: address - (address % size), size, length: Number(length) };
}

export function getAddressInRange(cidr: string, offset: number): string {
  const address = parseIPv4Range(cidr).start + offset;
  return [24, 16, 8, 0].map((shift) => (address >>> shift) & 255).join(".");
}
