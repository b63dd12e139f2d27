import { BlockList, isIPv4, isIPv6, SocketAddress } from "node:net";

const isPrivate = createCidrMatcher([
  "10.0.0.0/8",
  "172.16.0.0/12",
  "192.168.0.0/16",
  "100.64.0.0/10",
  "169.254.0.0/16",
  "127.0.0.0/8",
]);

/** Whether the internet can route to it. Of IPv6, that is 2000::/3. */
export function isPublic(address: string): boolean {
  return isIPv4(address) ? !isPrivate(address) : isIPv6(address) && /^[23][0-9a-f]{3}:/i.test(address);
}

/** Matches only IPv4 addresses. */
export function createCidrMatcher(cidrs: string[]): (address: string) => boolean {
  const list = new BlockList();
  for (const [address = "", length] of cidrs.map((cidr) => cidr.split("/"))) {
    if (isIPv4(address)) list.addSubnet(address, Number(length));
  }
  return (address) => isIPv4(address) && list.check(address);
}

/** An IPv6 address has many spellings. Throws for text with a colon that is not one. */
export function normalizeIp(address: string): string {
  return address.includes(":") ? new SocketAddress({ address, family: "ipv6" }).address : address;
}
