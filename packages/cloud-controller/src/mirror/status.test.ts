import { configSchema } from "@nodeyard/config/cloud-controller";
import type { Service } from "@nodeyard/types";
import { expect, it } from "vitest";
import { type Ingress, parseLoadBalancer, PROXY_PROTOCOL_ANNOTATION } from "../balancers/load-balancer.ts";
import { buildMirror } from "./objects.ts";
import { readMirrorStatus } from "./status.ts";

const [ip, http] = ["203.0.113.1", { port: 80, nodePort: 31_000 }];

function mirror(
  spec: Service["spec"],
  ingress: Ingress,
  { annotations = {}, allowedAnnotations = [] as string[] } = {},
) {
  const host = { loadBalancerIpCidrs: ["203.0.113.0/24"], allowedAnnotations };
  const config = configSchema.parse({ loadBalancer: { host } }).loadBalancer;
  const service = { metadata: { name: "web", annotations }, spec: { ports: [http], ...spec } };
  const balancer = parseLoadBalancer(service);
  const made = buildMirror(service, balancer, config, { namespace: "n", tenantName: "t", cluster: "c" });
  const result = readMirrorStatus({ ...made.mirror, status: { loadBalancer: { ingress } } }, balancer, 0);
  return {
    spec: made.mirror.spec,
    addresses: result.ingress.map((each) => each.ip),
    messages: [...made.warnings, ...result.warnings].map(({ message }) => message).join("\n"),
  };
}

it("an address at which the host refuses a port is not copied, and neither are the host's words", () => {
  const { addresses, messages } = mirror({}, [
    { ip, ports: [{ port: 80, protocol: "TCP", error: "host.example/InUse" }] },
  ]);
  expect([addresses, messages]).toEqual([[], expect.stringContaining("Port TCP/80 is refused by the host")]);
  expect(messages).not.toContain("host.example");
});

it("no address is copied to a Service with a port that the mirror lacks", () => {
  expect(mirror({ ports: [http, { port: 443, protocol: "SCTP" }] }, [{ ip }]).addresses).toEqual([]);
});

it("loadBalancerIP takes effect, or an event names it", () => {
  expect(mirror({ loadBalancerIP: ip }, [{ ip }])).toMatchObject({
    spec: { loadBalancerIP: ip },
    addresses: [ip],
    messages: "",
  });
  for (const ingress of [[{ ip }], []]) {
    expect(mirror({ loadBalancerIP: "203.0.113.2" }, ingress)).toMatchObject({
      addresses: [],
      messages: expect.stringContaining("loadBalancerIP"),
    });
  }
});

it("a mirror with source ranges has no node ports, and the event says so if the host then gives no address", () => {
  expect(mirror({}, []).spec?.allocateLoadBalancerNodePorts).toBeUndefined();
  expect(mirror({ loadBalancerSourceRanges: ["10.0.0.0/8"] }, [])).toMatchObject({
    spec: { allocateLoadBalancerNodePorts: false },
    messages: expect.stringContaining("nodePortsFirewalled"),
  });
});

it("a load balancer's annotation that is not passed on is named", () => {
  const key = "service.beta.kubernetes.io/aws-load-balancer-internal";
  const annotations = { [key]: "true", "meta.helm.sh/release-name": "web" };
  expect(mirror({}, [{ ip }], { annotations }).messages).toContain(`annotations ${key} are not passed`);
  expect(mirror({}, [{ ip }], { annotations, allowedAnnotations: [key] }).messages).toBe("");
});

it("the affinity's timeout is passed on", () => {
  const spec = { sessionAffinity: "ClientIP", sessionAffinityConfig: { clientIP: { timeoutSeconds: 60 } } };
  expect(mirror(spec, [{ ip }]).spec).toMatchObject(spec);
});

it("the PROXY protocol is refused by name, unless the operator passes its annotation on", () => {
  const annotations = { [PROXY_PROTOCOL_ANNOTATION]: "true" };
  expect(mirror({}, [{ ip }], { annotations }).messages).toContain(PROXY_PROTOCOL_ANNOTATION);
  expect(mirror({}, [{ ip }], { annotations, allowedAnnotations: [PROXY_PROTOCOL_ANNOTATION] }).messages).toBe("");
});
