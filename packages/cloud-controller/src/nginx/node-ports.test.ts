import type { Service } from "@nodeyard/types";
import { expect, it } from "vitest";
import { parseLoadBalancer } from "../balancers/load-balancer.ts";
import { routeBalancer } from "./node-ports.ts";

const service = (spec: Service["spec"]) =>
  parseLoadBalancer({
    metadata: { name: "web" },
    spec: { ports: [{ port: 80, nodePort: 31_000 }], clusterIPs: ["10.96.0.9"], ...spec },
  });

it.each<[string, Service["spec"], boolean, number | undefined]>([
  ["source ranges", { loadBalancerSourceRanges: ["10.0.0.0/8"] }, false, 80],
  ["source ranges behind a firewall", { loadBalancerSourceRanges: ["10.0.0.0/8"] }, true, 31_000],
  ["a range for everyone", { loadBalancerSourceRanges: ["10.0.0.0/8", "0.0.0.0/0"] }, false, 31_000],
  ["no node port", { ports: [{ port: 80 }] }, false, 80],
  ["no usable cluster IP", { ports: [{ port: 80 }], internalTrafficPolicy: "Local" }, false, undefined],
])("chooses between node port and cluster IP for a Service with %s", (_, spec, isFirewalled, port) => {
  const routed = routeBalancer(service(spec), isFirewalled);
  expect([routed.ports[0]?.nodePort, routed.clusterIp]).toEqual([port, port === 80 ? "10.96.0.9" : undefined]);
});

it.each<[Service["spec"], string]>([
  [{ ports: [{ port: 80 }] }, "It is served"],
  [{ loadBalancerSourceRanges: ["10.0.0.0/8"] }, "It has source ranges, so it is served"],
])("says why a Service with %j and no usable cluster IP stays pending", (spec, start) => {
  expect(routeBalancer(service({ ...spec, internalTrafficPolicy: "Local" }), false)).toMatchObject({
    hasAllPorts: false,
    warnings: [
      { message: `${start} without node ports, through its cluster IP. Set internalTrafficPolicy to Cluster.` },
    ],
  });
});
