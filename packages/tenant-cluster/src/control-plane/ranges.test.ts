import { expect, it } from "vitest";
import { NETWORK } from "../test-fixtures.ts";
import { describeClashes, getFirstAddress } from "./ranges.ts";

it.each([
  ["10.96.0.0/12", "10.96.0.1"],
  ["172.20.3.7/16", "172.20.0.1"],
  ["192.168.1.128/25", "192.168.1.129"],
])("the first address of %s is %s", (cidr, address) => {
  expect(getFirstAddress(cidr)).toBe(address);
});

it.each([
  ["10.244.3.0/24", ["networking.podCIDR 10.244.0.0/16 overlaps 10.244.3.0/24 of the host's pods"]],
  ["10.111.255.255", ["networking.serviceCIDR 10.96.0.0/12 overlaps 10.111.255.255"]],
  ["10.0.0.0/8", ["networking.podCIDR", "networking.serviceCIDR"]],
  ["10.112.0.0/12", []],
  ["10.95.255.255", []],
  ["fd00::/8", []],
  ["", []],
])("the host's range %j clashes with %j", (range, expected) => {
  expect(describeClashes(NETWORK, [{ range, use: "pods" }], ["203.0.113.1"])).toEqual(
    expected.map((text) => expect.stringContaining(text)),
  );
});

it("names the endpoint if a range hides it", () => {
  expect(describeClashes(NETWORK, [], ["10.96.4.4"])).toEqual([
    expect.stringContaining("the endpoint's address 10.96.4.4"),
  ]);
});
