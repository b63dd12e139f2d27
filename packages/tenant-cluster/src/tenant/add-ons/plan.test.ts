import type { ConfigMap, Deployment } from "@nodeyard/types";
import { expect, it } from "vitest";
import { parse } from "yaml";
import type { Desired } from "../desired.ts";
import type { TenantSettings } from "../settings.ts";
import { ADD_ONS, SETTINGS } from "../test-fixtures.ts";
import { selectRouting } from "./core-dns.ts";
import { addDefaultTag } from "./kube-proxy.ts";
import { planAddOns } from "./plan.ts";

const plan = (change: Partial<TenantSettings>) => planAddOns({ ...SETTINGS, ...change });
const select = (objects: Desired[], kind: string) => objects.filter(({ resource }) => resource.kind === kind);
const listNames = (objects: Desired[], kind: string) => select(objects, kind).map(({ object }) => object.metadata.name);
const find = (change: Partial<TenantSettings>, kind: string, name: string) =>
  select(plan(change).wanted, kind).find(({ object }) => object.metadata.name === name)!.object;
const findTemplate = (change: Partial<TenantSettings>, name: string) =>
  (find(change, "DaemonSet", name) as Deployment).spec!.template;

it("neither writes nor deletes an add-on that waits for the endpoints", () => {
  const { wanted, unwanted } = plan({ endpoints: undefined });
  expect([listNames(wanted, "DaemonSet"), unwanted]).toEqual([["coredns"], []]);
});

it("deletes an add-on that is off, also without endpoints, but not its namespace", () => {
  const { unwanted } = plan({ endpoints: undefined, addOns: { ...ADD_ONS, flannel: undefined } });
  expect([listNames(unwanted, "DaemonSet"), listNames(unwanted, "Namespace")]).toEqual([["kube-flannel-ds"], []]);
});

it.each([
  ["registry.k8s.io/kube-proxy", "registry.k8s.io/kube-proxy:v1.34.3"],
  ["near:5000/kube-proxy", "near:5000/kube-proxy:v1.34.3"],
  ["near:5000/kube-proxy:own", "near:5000/kube-proxy:own"],
  ["kube-proxy@sha256:ab", "kube-proxy@sha256:ab"],
])("runs the image %s as %s", (image, expected) => {
  expect(addDefaultTag(image, "v1.34.3")).toBe(expected);
});

it("merges kube-proxy's config over ours, and replaces its pods when that or the endpoint changes", () => {
  const config = { mode: "nftables", clientConnection: { qps: 9 } };
  const configured = { addOns: { ...ADD_ONS, kubeProxy: { ...ADD_ONS.kubeProxy, config } } };
  expect(parse((find(configured, "ConfigMap", "kube-proxy") as ConfigMap).data!["config.conf"]!)).toMatchObject({
    mode: "nftables",
    clientConnection: { qps: 9, kubeconfig: "/var/lib/kube-proxy/kubeconfig.conf" },
    conntrack: { maxPerCore: 0 },
  });
  const moved = { endpoints: { ...SETTINGS.endpoints, apiServer: { ...SETTINGS.endpoints.apiServer, port: 6443 } } };
  const templates = [{}, {}, configured, moved].map((change) => JSON.stringify(findTemplate(change, "kube-proxy")));
  expect(new Set(templates).size).toBe(3);
});

it.each([
  ["v1.33.9", { internalTrafficPolicy: "Local" }],
  ["v1.34.0", { internalTrafficPolicy: "Cluster", trafficDistribution: "PreferSameNode" }],
])("at %s, a node asks its own CoreDNS by %j", (version, expected) => {
  expect(selectRouting(version)).toEqual(expected);
});

it.each([
  ["", ["/health", "/ready"]],
  [".:53 {\n  ready :8181\n  health :9000\n}", [53, "/ready"]],
  [".:53 {\n  # ready\n  whoami\n}", [53, 53]],
])("probes CoreDNS with the Corefile %j at %j", (corefile, expected) => {
  const { spec } = findTemplate({ addOns: { ...ADD_ONS, coreDns: { ...ADD_ONS.coreDns, corefile } } }, "coredns");
  const { livenessProbe, readinessProbe } = spec!.containers[0]!;
  expect([livenessProbe, readinessProbe].map((probe) => probe?.httpGet?.path ?? probe?.tcpSocket?.port)).toEqual(
    expected,
  );
});
