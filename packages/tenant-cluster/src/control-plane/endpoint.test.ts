import { expect, it } from "vitest";
import { addHost, findEndpoints, readNodeAddresses } from "./endpoint.ts";

const ports = [
  { name: "https", port: 443, nodePort: 30443 },
  { name: "konnectivity", port: 8132, nodePort: 30132 },
];
const buildService = (type: string, ...ingress: object[]) => ({
  metadata: { name: "demo" },
  spec: { type, ports, clusterIPs: ["fd00::9", "10.43.0.9"] },
  status: { loadBalancer: { ingress } },
});
const nodes = [
  { addresses: ["10.0.0.1"], isEligible: false },
  { addresses: ["203.0.113.2", "10.0.0.2"], isEligible: true },
];
const find = (
  service: ReturnType<typeof buildService> | undefined,
  { previous, ...given }: Record<string, string> = {},
) => {
  const found = findEndpoints({ endpoint: "", tunnelEndpoint: "", ...given }, service, nodes, previous);
  return typeof found === "string"
    ? found
    : [found.apiServer, found.tunnel].map(({ host, port }) => `${host}:${port}`).join(" ");
};
const twoAddresses = buildService("LoadBalancer", { ip: "fd00::1" }, { ip: "1.1.1.1" }, { ip: "2.2.2.2" });

it.each([
  ["a load balancer's first IPv4 address", twoAddresses, {}, "1.1.1.1:443 1.1.1.1:8132"],
  ["the address that it had", twoAddresses, { previous: "2.2.2.2" }, "2.2.2.2:443 2.2.2.2:8132"],
  ["a new address, once the old one is gone", twoAddresses, { previous: "3.3.3.3" }, "1.1.1.1:443 1.1.1.1:8132"],
  [
    "a load balancer's name",
    buildService("LoadBalancer", { hostname: "lb.example" }),
    {},
    "lb.example:443 lb.example:8132",
  ],
  ["an eligible node's ports", buildService("NodePort"), {}, "203.0.113.2:30443 203.0.113.2:30132"],
  [
    "the node that it had, even if not Ready",
    buildService("NodePort"),
    { previous: "10.0.0.1" },
    "10.0.0.1:30443 10.0.0.1:30132",
  ],
  ["the cluster IP", buildService("ClusterIP"), {}, "10.43.0.9:443 10.43.0.9:8132"],
  [
    "a given endpoint",
    buildService("LoadBalancer"),
    { endpoint: "API.example:443" },
    "api.example:443 api.example:8132",
  ],
  ["a given endpoint before node ports", buildService("NodePort"), { endpoint: "a:30443" }, "a:30443 a:30132"],
  ["a given tunnel", undefined, { endpoint: "a:6443", tunnelEndpoint: "b:443" }, "a:6443 b:443"],
])("takes %s", (_, service, given, expected) => {
  expect(find(service, given)).toBe(expected);
});

it("says why there is no endpoint, and the fix", () => {
  expect(find(buildService("LoadBalancer"))).toMatch(/no address yet.*NodePort/);
  expect(find(undefined)).toMatch(/Service is missing/);
  expect(findEndpoints({ endpoint: "", tunnelEndpoint: "" }, buildService("NodePort"), [])).toMatch(/No Ready node/);
});

it("prefers a node's public address, and no node that Karpenter may remove", () => {
  const addresses = [
    { type: "InternalIP", address: "10.0.0.1" },
    { type: "ExternalIP", address: "fd00::1" },
    { type: "ExternalIP", address: "203.0.113.1" },
  ];
  const node = { metadata: { name: "a" }, status: { addresses, conditions: [{ type: "Ready", status: "True" }] } };
  expect(readNodeAddresses(node)).toEqual({ addresses: ["203.0.113.1", "10.0.0.1"], isEligible: true });
  const metadata = { name: "a", labels: { "karpenter.sh/nodepool": "b" } };
  expect(readNodeAddresses({ ...node, metadata }).isEligible).toBe(false);
});

it("keeps the five latest hosts, each once", () => {
  expect(addHost(["a", "b", "c"], "b")).toEqual(["b", "a", "c"]);
  expect(addHost(["a", "b", "c", "d", "e"], "f")).toEqual(["f", "a", "b", "c", "d"]);
});
