import { BlockList, isIPv4, isIPv6 } from "node:net";

export function isCidr(text: string): boolean {
  const [, address = "", length] = /^([0-9a-fA-F:.]+)\/(\d{1,3})$/.exec(text) ?? [];
  return (isIPv4(address) && Number(length) <= 32) || (isIPv6(address) && Number(length) <= 128);
}

/** A test for IPv4 addresses. */
export function within(cidrs: string[]): (address: string) => boolean {
  const list = new BlockList();
  for (const [address = "", length] of cidrs.map((cidr) => cidr.split("/"))) {
    if (isIPv4(address)) list.addSubnet(address, Number(length));
  }
  return (address) => isIPv4(address) && list.check(address);
}
