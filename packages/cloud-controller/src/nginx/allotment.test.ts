import { expect, it } from "vitest";
import { balancerOf } from "../balancers/balancer.ts";
import { configSchema } from "../config.ts";
import { allot } from "./allotment.ts";

it("keeps the nodes' own ports from Services by default, to the ends of each range", () => {
  const own = [22, 2379, 6443, 9345, 10_250, 30_000, 32_767];
  const free = [80, 443, 29_999, 32_768];
  const ports = [...own, ...free].map((port) => ({ port, protocol: "TCP", nodePort: 31_000 }));
  const balancer = balancerOf({ metadata: { namespace: "default", name: "web" }, spec: { ports } });
  const { reservedPorts } = configSchema.parse({}).loadBalancer.nginx;
  const allotments = allot([balancer], { nodes: ["a"], reservedPorts, hostPorts: new Map(), holders: new Map() });
  const { listeners, warnings } = allotments.get(balancer.key)!;
  expect(listeners.map(({ port }) => port)).toEqual(free);
  expect(warnings.map(({ message }) => Number(/(\d+) is reserved/.exec(message)?.[1]))).toEqual(own);
});
