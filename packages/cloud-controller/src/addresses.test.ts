import { expect, it } from "vitest";
import { createCidrMatcher, isPublic } from "./addresses.ts";

it.each(["172.15.255.255", "172.32.0.0", "100.128.0.0", "198.51.100.7", "2001:db8::1", "3FFF::1"])(
  "%s is public",
  (address) => {
    expect(isPublic(address)).toBe(true);
  },
);

it.each(["10.0.0.1", "172.31.255.255", "192.168.0.1", "100.64.0.1", "127.0.0.1", "fd00::1", "200::1", "node", ""])(
  "%j is not public",
  (address) => {
    expect(isPublic(address)).toBe(false);
  },
);

it.each([
  ["10.0.0.0", true],
  ["10.0.0.255", true],
  ["10.0.1.0", false],
  ["fd00::1", false],
  ["::ffff:10.0.0.1", false],
  ["", false],
])("a CIDR matcher takes only IPv4 addresses in range: %j is %s", (address, expected) => {
  expect(createCidrMatcher(["10.0.0.0/24", "fd00::/8"])(address)).toBe(expected);
});
