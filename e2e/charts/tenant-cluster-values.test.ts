// Each key of tenant-cluster takes effect or is refused, by Helm and by `nodeyard validate` in the same words.
import { readFileSync } from "node:fs";
import { formatPath } from "@nodeyard/config";
import { getChart } from "@nodeyard/config/charts";
import { getErrorMessage, isMap } from "@nodeyard/types";
import { describe, expect, it } from "vitest";
import { parse } from "yaml";
import { ETCD } from "../../packages/config/src/tenant-cluster/key-paths.ts";
import { DEFAULTS } from "../../packages/config/src/tenant-cluster/settings.ts";
import { UNSUPPORTED_KEYS } from "../../packages/config/src/tenant-cluster/unsupported-keys.ts";
import { buildValues, CHART, helm3, helm4, parseObjects, template } from "./tenant-cluster.ts";

const listProblems = (values: unknown) =>
  getChart("tenant-cluster")
    .validate(values, "demo")
    .map(({ path, message }) => `${formatPath(path)}: ${message}`);
const mapValues = <Value>(table: Record<string, Value>, change: (value: Value, key: string) => unknown) =>
  Object.fromEntries(Object.entries(table).map(([key, value]) => [key, change(value, key)]));

const K8S = "controlPlane.distro.k8s";
const SECRET = "exportKubeConfig.additionalSecrets[]";
const HOST_BALANCER = { backEnd: "host", host: { machineCidrs: ["10.0.0.0/24"] } };
/** Refused keys whose type the services' own schemas know. */
const TYPED: Record<string, unknown> = {
  "join.endpoint": "a:1",
  "join.method": "k3s",
  "loadBalancer.nginx": { workers: 1 },
  "serviceAccount.name": "a",
  "pod.serviceAccount.name": "a",
};
const plain = await template({});

describe("each key of values.yaml", () => {
  /** These cannot hold a mark, or would hide another key's. */
  const SINGLE: Record<string, unknown> = {
    ...mapValues(Object.fromEntries(Object.entries(DEFAULTS).filter(([, value]) => value === true)), () => false),
    "controlPlane.service.httpsNodePort": 30_443,
    "controlPlane.service.konnectivityNodePort": 30_132,
    "controlPlane.statefulSet.imagePullPolicy": "Always",
    "controlPlane.statefulSet.highAvailability.replicas": 2,
    "controlPlane.advanced.defaultImageRegistry": "mirror.example",
    [`${K8S}.version`]: "1.35.1",
    [`${K8S}.image.tag`]: "v1.35.1",
    [`${ETCD}.imagePullPolicy`]: "Always",
    [`${ETCD}.highAvailability.replicas`]: 3,
    [`${ETCD}.persistence.volumeClaim.size`]: "9Gi",
    "networking.podCIDR": "10.1.0.0/16",
    "networking.serviceCIDR": "10.2.0.0/16",
    "backups.schedule": "@daily",
    "backups.keep": 3,
    "backups.volumeClaim.size": "9Gi",
    "image.pullPolicy": "Always",
    replicas: 2,
  };

  it("is in the schema's table", () => {
    const listLeaves = (value: unknown, path: string): string[] =>
      isMap(value) && !(path in DEFAULTS)
        ? Object.entries(value).flatMap(([key, member]) => listLeaves(member, path ? `${path}.${key}` : key))
        : [path];
    const file = parse(readFileSync(`${CHART}/values.yaml`, "utf8"));
    expect(listLeaves(file, "").sort()).toEqual(Object.keys(DEFAULTS).sort());
  });

  it.each(Object.entries(SINGLE))("changes the output: %s", async (path, value) => {
    expect(await template(buildValues({ [path]: value }))).not.toBe(plain);
  });

  it("that takes any text has it in the output", async () => {
    const elsewhere = [...Object.keys(SINGLE), "image.registry", "loadBalancer.backEnd"];
    const paths = Object.keys(DEFAULTS).filter((path) => !elsewhere.includes(path));
    const getMark = (path: string) => `mark-${paths.indexOf(path)}-x`;
    const buildValue = (path: string, mark = getMark(path)) => {
      if (path.endsWith("endpoint")) return `${mark}:1`;
      if (path.endsWith(".server")) return `https://${mark}`;
      if (/(Args|SANs|Modes|Namespaces)$/.test(path)) return [mark];
      if (Array.isArray(DEFAULTS[path])) return [{ name: mark }];
      return isMap(DEFAULTS[path]) ? { mark } : mark;
    };
    const text = await template(buildValues(Object.fromEntries(paths.map((path) => [path, buildValue(path)]))));
    expect(paths.filter((path) => !text.includes(getMark(path)))).toEqual([]);
  });
});

describe.each([
  ["3", helm3],
  ["4", helm4],
])("Helm %s and validate", (_, helm) => {
  // In parts, because the lab keeps only the end of a long error.
  it.each([0, 1, 2, 3, 4])("refuse every unsupported key, part %i", async (part) => {
    const rows = Object.entries(UNSUPPORTED_KEYS).filter((_row, at) => at % 5 === part);
    const refused = mapValues(Object.fromEntries(rows), ({ accepted }, key) =>
      accepted === true ? false : (TYPED[key] ?? { enabled: true, a: 1 }),
    );
    const values = buildValues({ ...refused, [`${SECRET}.name`]: "mine" });
    const problems = listProblems(values);
    expect(problems.map((line) => line.split(": ")[0]!.replace("[0]", "[]"))).toEqual(Object.keys(refused));
    const message = await template(values, { helm }).then(() => "", getErrorMessage);
    expect(problems.filter((line) => !message.includes(line))).toEqual([]);
  });

  const ROOTS = ["controlPlane", "networking", "deploy", "exportKubeConfig", "backups"];
  const settings = Object.keys(DEFAULTS).filter((path) => path !== "image.registry");
  const setToNull = (paths: string[]) => Object.fromEntries(paths.map((path) => [path, null]));
  const unsupported = Object.fromEntries(Object.entries(UNSUPPORTED_KEYS).filter(([path]) => !path.includes("[]")));
  const own = Object.keys(unsupported).filter((path) => ROOTS.includes(path.split(".")[0]!));
  it.each([
    ["null sections", setToNull([...ROOTS, "loadBalancer"])],
    ["null add-ons", setToNull(["controlPlane.coredns", "controlPlane.advanced", "deploy.cni", "deploy.kubeProxy"])],
    ["null keys", setToNull(settings)],
    ["null keys of vCluster's", setToNull([...own, `${K8S}.enabled`, "controlPlane.service.spec.type"])],
    ["vCluster's defaults", Object.fromEntries(own.map((path) => [path, unsupported[path]!.accepted ?? {}]))],
    ["empty text", { "networking.podCIDR": "", [`${K8S}.image.tag`]: "", "backups.volumeClaim.size": "" }],
    ["what always runs", { [`${K8S}.enabled`]: false, [`${K8S}.scheduler.enabled`]: false }],
    [
      "a section that is off",
      { "controlPlane.ingress": { enabled: false, host: "a" }, "deploy.csi.kubeVirt.enabled": false },
    ],
  ])("take %s as the defaults", async (_name, entries) => {
    const values = buildValues(entries);
    expect(listProblems(values)).toEqual([]);
    expect(parseObjects(await template(values, { helm }))).toEqual(parseObjects(plain));
  });
});

describe("Helm and validate", () => {
  it.each<[Record<string, unknown>, number]>([
    [
      {
        [`${K8S}.version`]: 1.34,
        [`${K8S}.image.tag`]: "v1.30.1",
        [`${ETCD}.highAvailability.replicas`]: 2,
        "controlPlane.endpoint": "https://a.example:443",
        "controlPlane.advanced.konnectivity.endpoint": "a.example",
        "controlPlane.proxy.extraSANs": ["a.example", "a.example:443", ""],
        "controlPlane.service.spec.clusterIP": "None",
        networking: { podCIDR: "10.0.0.0", serviceCIDR: "fd00::/108", advanced: { clusterDomain: "Local." } },
        exportKubeConfig: { server: "a:443", additionalSecrets: [{ name: "A", server: "b" }, { name: "demo-keys" }] },
        "backups.schedule": "daily",
        "join.externalCloudProvider": false,
        "loadBalancer.backEnd": "nginx",
      },
      18,
    ],
    [
      {
        networking: { podCIDR: "10.0.0.0/25", serviceCIDR: "172.0.0.0/11" },
        controlPlane: { endpoint: "a:1", service: { httpsNodePort: 30_443, konnectivityNodePort: 30_132 } },
        "exportKubeConfig.additionalSecrets": [{ name: "vc-demo" }, { name: "a", namespace: "b" }, { name: "a" }],
        "backups.schedule": "0 9-5 * * *",
      },
      8,
    ],
    [{ "networking.podCIDR": "10.0.0.0/8" }, 1],
    [{ "networking.serviceCIDR": "10.96.0.1/24" }, 1],
    [{ [`${K8S}.controllerManager.extraArgs`]: ["--node-cidr-mask-size=15"] }, 1],
    [{ "backups.schedule": "*/0 * * * *" }, 1],
    [{ "loadBalancer.backEnd": "host" }, 1],
    [{ loadBalancer: HOST_BALANCER, "controlPlane.advanced.cloudControllerManager.enabled": false }, 1],
    [{ "deploy.kubeProxy": { enabled: false, nodeSelector: { a: "b" } }, "controlPlane.coredns.embedded": true }, 1],
    [{ claimNamespace: "demo" }, 1],
    [{ nameOverride: "a" }, 1],
  ])("refuse %j in the same words", async (entries, count) => {
    const values = buildValues(entries);
    const problems = listProblems(values);
    expect(problems).toHaveLength(count);
    const message = await template(values).then(() => "", getErrorMessage);
    expect(problems.filter((line) => !message.includes(line))).toEqual([]);
    expect(message).not.toContain("kubeProxy");
  });

  it("name an unknown key", async () => {
    const values = { deploy: { cni: { calico: { enabled: true } } } };
    expect(listProblems(values)).toEqual([expect.stringContaining("deploy.cni.calico: is not a known key")]);
    await expect(template(values)).rejects.toThrow("calico");
  });
});

it.each(["1st", "a.b", "a".repeat(48)])("Helm refuses the release name %s", (release) =>
  expect(template({}, { release })).rejects.toThrow("cannot name its Services"),
);

it("the notes say how to connect, and which sections have no effect", async () => {
  const values = { sync: { toHost: {} }, plugins: {}, policies: { limitRange: { enabled: true } } };
  const notes = await template(values, { command: ["install", "--dry-run=client"] });
  expect(notes).toContain("nodeyard connect demo -n demo");
  expect(notes).toContain("have no effect here: policies, sync.");
});
