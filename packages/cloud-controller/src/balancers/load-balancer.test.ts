import type { Service } from "@nodeyard/types";
import { expect, it } from "vitest";
import {
  parseLoadBalancer,
  PROXY_PROTOCOL_ANNOTATION,
  SOURCE_RANGES_ANNOTATION,
  wantsLoadBalancer,
} from "./load-balancer.ts";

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

it.each<[string[] | undefined, string | undefined, string[], boolean]>([
  [undefined, undefined, [], false],
  [[" 10.0.0.0/8"], "192.0.2.0/24", ["10.0.0.0/8"], true],
  [[], "10.0.0.0/8, 192.0.2.0/24,", ["10.0.0.0/8", "192.0.2.0/24"], true],
  [["10.0.0.0/8", "0.0.0.0/0"], undefined, ["10.0.0.0/8", "0.0.0.0/0"], false],
  [["10.0.0.0/8", "::/0"], undefined, ["10.0.0.0/8", "::/0"], true],
])(
  "the field %j and the annotation %j give the source ranges %j",
  (loadBalancerSourceRanges, annotation, sourceRanges, isRestricted) => {
    const annotations = annotation ? { [SOURCE_RANGES_ANNOTATION]: annotation } : undefined;
    expect(
      parseLoadBalancer({ metadata: { name: "web", annotations }, spec: { ports: [http], loadBalancerSourceRanges } }),
    ).toMatchObject({ sourceRanges, isRestricted });
  },
);

it("serves no port of a Service with an invalid source range, so that it is not open to everyone", () => {
  const spec = { ports: [http], loadBalancerSourceRanges: ["10.0.0.0/8", "office"] };
  expect(parseLoadBalancer({ metadata: { name: "web" }, spec }).ports).toEqual([]);
});

it.each<[Service["spec"], string | undefined, boolean]>([
  [{ type: "LoadBalancer" }, undefined, true],
  [{ type: "LoadBalancer", loadBalancerClass: "ours" }, "ours", true],
  [{ type: "LoadBalancer", loadBalancerClass: "other" }, undefined, false],
  [{ type: "LoadBalancer" }, "ours", false],
  [{ type: "NodePort" }, undefined, false],
])("%j wants a load balancer of the class %s: %s, and never once it is deleted", (spec, ownClass, expected) => {
  const wants = (deletionTimestamp?: string) =>
    wantsLoadBalancer({ metadata: { name: "web", deletionTimestamp }, spec }, ownClass);
  expect([wants(), wants("2026-01-01T00:00:00Z")]).toEqual([expected, false]);
});
