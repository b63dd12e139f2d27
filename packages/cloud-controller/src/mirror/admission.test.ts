import { configSchema } from "@nodeyard/config/cloud-controller";
import type { Service } from "@nodeyard/types";
import { expect, it } from "vitest";
import { parseLoadBalancer } from "../balancers/load-balancer.ts";
import { buildReservation, checkSettings, checkTenantLimits } from "./admission.ts";

const defaults = configSchema.parse({}).loadBalancer;
const service = (name: string, ports: number, ranges = 0, spec: Service["spec"] = {}): Service => ({
  metadata: { name },
  spec: {
    ports: Array.from({ length: ports }, (_, index) => ({ port: 80 + index, nodePort: 31_000 })),
    loadBalancerSourceRanges: Array.from({ length: ranges }, (_, index) => `10.0.${index}.0/24`),
    ...spec,
  },
});
const findLimitMessage = (wanted: Service, mirrors: Service[] = [], reserved: Service[] = []) => {
  const entries = new Map(reserved.map((each) => [each.metadata.name, buildReservation(parseLoadBalancer(each))]));
  return checkTenantLimits(
    wanted.metadata.name,
    parseLoadBalancer(wanted),
    { mirrors, reserved: entries },
    defaults.host,
  )?.message;
};

it("names the limit that a Service passes alone", () => {
  expect(findLimitMessage(service("web", 20, 25))).toBeUndefined();
  expect(findLimitMessage(service("web", 21))).toMatch(
    /may have 20 ports, and this one asks for 21.*maxPortsPerService/,
  );
  expect(findLimitMessage(service("web", 20, 26))).toMatch(/may have 500 source ranges.*maxSourceRanges/);
});

it("counts each other Service once, whether the ledger has it, or its mirror, or both", () => {
  const [a, b] = [service("a", 20), service("b", 20)];
  for (const [mirrors, reserved] of [
    [[a, b], []],
    [[], [a, b]],
    [[a, b], [b]],
  ]) {
    expect(findLimitMessage(service("web", 10), mirrors, reserved)).toBeUndefined();
    expect(findLimitMessage(service("web", 11), mirrors, reserved)).toMatch(/may have 50 ports.*maxPorts\./);
  }
  const ten = Array.from({ length: 10 }, (_, index) => service(`s${index}`, 1));
  expect(findLimitMessage(service("web", 1), ten)).toContain("maxServices");
});

it("lets a mirror that is over a limit stay and shrink, but not grow", () => {
  const mirrors = [service("old", 60)];
  expect([59, 60, 61].map((ports) => !!findLimitMessage(service("old", ports), mirrors))).toEqual([false, false, true]);
});

it.each<[string, Service["spec"], string | undefined]>([
  ["a port with no node port", { ports: [{ port: 443 }] }, "allocateLoadBalancerNodePorts"],
  ["a loadBalancerIP that is not granted", { loadBalancerIP: "198.51.100.7" }, "loadBalancerIpCidrs"],
  ["a loadBalancerIP that is granted", { loadBalancerIP: "203.0.113.7" }, undefined],
])("checks a Service with %s", (_, spec, text) => {
  const config = { ...defaults, host: { ...defaults.host, loadBalancerIpCidrs: ["203.0.113.0/24"] } };
  expect(checkSettings(parseLoadBalancer(service("web", 1, 0, spec)), [], config)?.message).toEqual(
    text && expect.stringContaining(text),
  );
});

it.each([
  ["10.0.0.1", 1, false, false],
  ["fd00::1", 1, false, false],
  ["198.51.100.7", 1, false, true],
  ["2001:db8::1", 1, false, true],
  ["198.51.100.7", 0, false, false],
  ["198.51.100.7", 1, true, false],
])("with a node at %s, %i source ranges and a firewall %s, a refusal is %s", (address, ranges, isClosed, isRefused) => {
  const nodes = [{ metadata: { name: "a" }, status: { addresses: [{ type: "InternalIP", address }] } }];
  const refusal = checkSettings(parseLoadBalancer(service("web", 1, ranges)), nodes, {
    ...defaults,
    nodePortsFirewalled: isClosed,
  });
  expect(refusal?.reason).toBe(isRefused ? "SourceRangesNotEnforced" : undefined);
});
