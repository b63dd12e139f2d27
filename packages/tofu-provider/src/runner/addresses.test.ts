import { expect, it } from "vitest";
import { readAddresses } from "./addresses.ts";

const ip = { type: "InternalIP", address: "10.1.2.3" };
const name = { type: "InternalDNS", address: "ip-10-1-2-3.ec2.internal" };

it("keeps a machine's DNS names, for which its kubelet may get a certificate", () => {
  expect(readAddresses([name, ip.address])).toEqual([ip, name]);
});

it("leaves out what the cloud has not given, and what is no address of its type", () => {
  const unusable = [null, "", "none", { type: "ExternalDNS", address: "" }, { type: "ExternalIP", address: null }];
  expect(readAddresses([...unusable, { type: "Other", address: "x" }, ip])).toEqual([ip]);
});

it("gives no names without an IP address, and nothing without the output", () => {
  expect([readAddresses([name]), readAddresses(undefined)]).toEqual([[], undefined]);
});
