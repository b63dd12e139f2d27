import { readFileSync } from "node:fs";
import { expect, it } from "vitest";
import { parse } from "yaml";
import { formatPath } from "../problem.ts";
import { resolveInRepository } from "../release.ts";
import { ETCD } from "./key-paths.ts";
import { validateClusterValues } from "./schema.ts";
import { fillDefaults } from "./settings.ts";

/** The problems of a file that sets one key. */
function listProblems(key: string, text: string): string[] {
  const values = key.split(".").reduceRight((inner: unknown, step) => ({ [step]: inner }), parse(text));
  return validateClusterValues(values, "demo").map(({ path, message }) => `${formatPath(path)}: ${message}`);
}

const K8S = "controlPlane.distro.k8s";

it("has the defaults of the chart's values.yaml", () => {
  const file = parse(readFileSync(resolveInRepository("charts/tenant-cluster/values.yaml"), "utf8"));
  expect(fillDefaults({})).toMatchObject(file);
  expect(fillDefaults(file)).toEqual(fillDefaults({}));
});

it.each([
  ["controlPlane", "null"],
  ["controlPlane.coredns", "{enabled: , deployment: }"],
  ["controlPlane.coredns", "{enabled: false, embedded: true, deployment: {replicas: 3}}"],
  ["controlPlane.ingress", "{enabled: false, host: a.example}"],
  ["controlPlane.statefulSet.probes", "{livenessProbe: {enabled: true, periodSeconds: 2}}"],
  ["controlPlane.statefulSet.persistence.volumeClaim", "{enabled: false, size: 1Gi}"],
  ["controlPlane.statefulSet.highAvailability.replicas", "0"],
  ["controlPlane.backingStore.etcd.deploy.enabled", "false"],
  ["controlPlane.endpoint", "Demo.example.com:65535"],
  ["controlPlane.proxy.extraSANs", '["*.example.com", 10.0.0.1, "fd00::1"]'],
  ["controlPlane.service", "{httpsNodePort: 30443}"],
  [K8S, "{enabled: false, scheduler: {enabled: false}, version: 1.31.0}"],
  ["networking", '{podCIDR: 10.0.0.0/8, serviceCIDR: 11.0.0.0/28, advanced: {clusterDomain: ""}}'],
  ["exportKubeConfig.additionalSecrets", "[{name: vc-other, namespace: demo, server: , insecure: false}]"],
  ["backups.schedule", '"*/15 1-5/2,23 31 JAN-mar fri-sun"'],
  ["backups.schedule", '"@daily"'],
  ["sync", "{toHost: {ingresses: {enabled: true}}}"],
  ["rbac", "{role: {enabled: true}}"],
  ["join.method", "kubeadm"],
])("accepts %s: %s", (key, text) => expect(listProblems(key, text)).toEqual([]));

it.each([
  ["controlPlane", "[a]", "Write a map"],
  ["controlPlane.endpiont", "a:1", "Did you mean endpoint?"],
  ["controlPlane.ingress", "{enable: true}", "is not supported"],
  ["controlPlane.coredns.deployment.replicas", "0", "DaemonSet"],
  ["controlPlane.statefulSet.probes", "{livenessProbe: {enabled: false}}", "fixed probes"],
  ["controlPlane.statefulSet.highAvailability.replicas", "-1", "0 or more"],
  ["controlPlane.advanced.konnectivity.agent.enabled", "false", "cannot be false"],
  ["controlPlane.service.spec.type", "ExternalName", "Write one of LoadBalancer"],
  ["controlPlane.endpoint", "a.example", "is not an endpoint"],
  ["controlPlane.endpoint", "a.example:65536", "is not an endpoint"],
  [`${K8S}.version`, "1.34", "three numbers"],
  [`${K8S}.version`, "v1.30.9", "v1.31.0 or a later"],
  [`${K8S}.image.tag`, "v1.34.3-k3s1", "three numbers"],
  [`${ETCD}.highAvailability.replicas`, "2", "neither 1 nor 3"],
  ["networking.podCIDR", "fd00::/48", "not an IPv4 CIDR"],
  ["networking.podCIDR", "10.1.0.0/25", "too small to give each node a /24. Write /8 to /24."],
  ["networking.podCIDR", "10.100.0.0/16", "overlaps"],
  ["networking.serviceCIDR", "172.0.0.0/11", "too large"],
  ["networking.serviceCIDR", "10.96.0.1/16", "first address"],
  ["backups.schedule", '"0 24 * * *"', "not a cron schedule"],
  ["backups.schedule", '"0 0 3 * * *"', "not a cron schedule"],
  ["backups.schedule", '"0 0 * * fri-mon"', "not a cron schedule"],
  ["backups.schedule", '"*/0 * * * *"', "step of 0"],
  ["backups.schedule", '"0 9-5 * * *"', "backwards"],
  ["join.externalCloudProvider", "false", "follows"],
  ["privateNodes.vpn", "{enabled: true}", "is not supported"],
])("refuses %s: %s", (key, text, message) => {
  const problems = listProblems(key, text);
  expect(problems).toEqual([expect.stringContaining(message)]);
  expect(problems[0]?.split(": ")[0]).toBe(key);
});

it("also makes the checks of the shim that span several keys", () => {
  const values = { privateNodes: { autoNodes: [] }, join: { skipCloudInitFor: ["none"] } };
  expect(validateClusterValues(values, "demo").map(({ path }) => path)).toEqual([["join", "skipCloudInitFor", 0]]);
});
