import type { Service } from "@nodeyard/types";
import { expect, it } from "vitest";
import { buildWarning, parseLoadBalancer, PROXY_PROTOCOL_ANNOTATION } from "./load-balancer.ts";
import { REPEAT_MS, WarningThrottle } from "./warning-throttle.ts";

const http = { port: 80, nodePort: 31_000 };

it.each<[string, boolean, Service["spec"], Record<string, string>?]>([
  ["neither TCP nor UDP", false, { ports: [http, { ...http, protocol: "SCTP" }] }],
  ["loadBalancerSourceRanges", false, { loadBalancerSourceRanges: ["2001:db8::/32"] }],
  ["loadBalancerSourceRanges", false, { loadBalancerSourceRanges: ["10.0.0.0"] }],
  ["ipFamilies", false, { ipFamilies: ["IPv6"] }],
  ["ipFamilies", true, { ipFamilies: ["IPv4", "IPv6"] }],
  [PROXY_PROTOCOL_ANNOTATION, true, {}, { [PROXY_PROTOCOL_ANNOTATION]: "v2" }],
])("a warning says %s, and whether there can be an address is %s (%j)", (text, hasAllPorts, spec, annotations) => {
  expect(parseLoadBalancer({ metadata: { name: "web", annotations }, spec: { ports: [http], ...spec } })).toMatchObject(
    {
      hasAllPorts,
      warnings: [{ message: expect.stringContaining(text) }],
    },
  );
});

it("a warning is recorded when it appears, and again before the API server drops its event", () => {
  const [warnings, one] = [new WarningThrottle(), [buildWarning("Reason", "message")]];
  const counts = [0, 1, REPEAT_MS - 1, REPEAT_MS, REPEAT_MS + 1].map((now) => warnings.update("web", one, now).length);
  expect(counts).toEqual([1, 0, 0, 1, 0]);
  warnings.update("web", []);
  expect(warnings.update("web", one, REPEAT_MS + 2)).toEqual(one);
});
