import { expect, it } from "vitest";
import { isCidr } from "./cidr.ts";

it.each(["10.0.0.0/16", "0.0.0.0/0", "10.0.0.1/32", "::/0", "FD00::1/128", "::ffff:10.0.0.0/104"])(
  "%s is a CIDR",
  (text) => expect(isCidr(text)).toBe(true),
);

it.each([
  "",
  "10.0.0.0",
  "10.0.0.0/",
  "/8",
  "10.0.0.0/33",
  "10.0.0.0/-1",
  "10.0.0/8",
  "256.0.0.0/8",
  "010.0.0.0/8",
  "fd00::/129",
  "fe80::1%eth0/64",
  "10.0.0.0/8/8",
  " 10.0.0.0/8",
  "10.0.0.0/8\n",
  "10.0.0.0/8; allow all",
])("%j is not a CIDR", (text) => expect(isCidr(text)).toBe(false));
