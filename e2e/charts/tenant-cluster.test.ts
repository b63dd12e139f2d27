// What charts/tenant-cluster renders. e2e/tenant-cluster runs it.
import { readdirSync, readFileSync } from "node:fs";
import { parseConfig } from "@nodeyard/config";
import { getChart } from "@nodeyard/config/charts";
import { configSchema as cloudSchema } from "@nodeyard/config/cloud-controller";
import { configSchema as shimSchema } from "@nodeyard/config/karpenter-shim";
import { controlPlaneSidecarSchema, etcdSidecarSchema } from "@nodeyard/config/tenant-cluster";
import { resolveInRepository } from "@nodeyard/lab";
import { expect, it } from "vitest";
import { parse } from "yaml";
import { labForFile } from "../support/lab.ts";
import { CHART, helm3, helm4, parseObjects, render, template } from "./tenant-cluster.ts";

const lab = await labForFile();
const EXAMPLE = readFileSync(resolveInRepository("examples/tenant-cluster/vcluster.yaml"), "utf8");
const OLDER_FORM = `
controlPlane: { service: { spec: { type: LoadBalancer } } }
privateNodes:
  enabled: true
  autoNodes:
    dynamic:
      - { name: workers, provider: cloud, requirements: [{ property: zone, values: [a] }], limits: { nodes: "2" } }
`;
const NEWER_FORM = `
privateNodes:
  enabled: true
  autoNodes:
    - provider: cloud
      dynamic: [{ name: workers, nodeLabels: { spot: true }, limits: { cpu: 8 } }]
`;
const example = await render(EXAMPLE);

type Rendered = typeof example;
const readConfig = ({ find }: Rendered, name: string) => atob(find("Secret", name).data["values.yaml"]);
const getPod = ({ workloads }: Rendered, name: string) =>
  workloads.find(({ metadata }) => metadata.name === name)?.spec.template;

it("renders the same bytes twice, and the same objects with Helm 3 and 4, with no key and no lookup", async () => {
  const texts = await Promise.all([helm3, helm3, helm4, helm4].map((helm) => template(EXAMPLE, { helm })));
  expect([texts[1], texts[3]]).toEqual([texts[0], texts[2]]);
  expect(parseObjects(texts[0]!)).toEqual(example.objects);
  const filled = example.objects.filter(({ kind, data, stringData }) => kind === "Secret" && (data ?? stringData));
  expect(filled.map(({ data }) => Object.keys(data))).toEqual([["values.yaml"], ["values.yaml"]]);
  const sources = [`${CHART}/templates`, resolveInRepository("charts/library/templates")].flatMap((folder) =>
    readdirSync(folder).map((file) => readFileSync(`${folder}/${file}`, "utf8")),
  );
  expect(sources.join()).not.toMatch(/\b(lookup|gen(CA|PrivateKey|SelfSignedCert)|rand[A-Z]\w*|uuidv4)\b/);
});

it.each([
  ["the example", EXAMPLE],
  ["vCluster's older form", OLDER_FORM],
  ["vCluster's newer form", NEWER_FORM],
])("gives every program a config that it reads, from %s", async (_, values) => {
  expect(getChart("tenant-cluster").validate(parse(values), "demo")).toEqual([]);
  const rendered = await render(values);
  const claims = { tenant: { name: "demo" }, claimNamespace: "demo-machines" };
  expect(parseConfig("shim", readConfig(rendered, "karpenter-shim-demo"), { schema: shimSchema })).toMatchObject({
    ...claims,
    join: { externalCloudProvider: true },
    privateNodes: { autoNodes: [{ name: "workers", provider: "cloud" }] },
  });
  expect(parseConfig("cloud", readConfig(rendered, "cloud-controller-demo"), { schema: cloudSchema })).toMatchObject({
    ...claims,
    loadBalancer: { backEnd: "none" },
  });
  const readSidecar = (name: string) => getPod(rendered, name).metadata.annotations["nodeyard.dev/config"];
  expect(parseConfig("sidecar", readSidecar("demo"), { schema: controlPlaneSidecarSchema }).name).toBe("demo");
  expect(parseConfig("etcd", readSidecar("demo-etcd"), { schema: etcdSidecarSchema }).backups.keep).toBe(7);
});

it("restarts only the shim for a change to the pools, and only the control plane for one of its own", async () => {
  const listChanged = async (values: string) => {
    const changed = await render(values);
    return ["demo", "demo-etcd", "karpenter-shim-demo", "cloud-controller-demo"].filter(
      (name) => JSON.stringify(getPod(changed, name)) !== JSON.stringify(getPod(example, name)),
    );
  };
  expect(await listChanged(NEWER_FORM)).toEqual(["karpenter-shim-demo"]);
  expect(await listChanged(`${EXAMPLE}controlPlane: { endpoint: "a.example:443" }`)).toEqual(["demo"]);
});

it("asks the shim before an uninstall, and only then cloud-controller, which releases the tenant", () => {
  const hooks = example.workloads
    .filter(({ metadata }) => metadata.annotations?.["helm.sh/hook"] === "pre-delete")
    .map(({ metadata }) => [metadata.name, metadata.annotations["helm.sh/hook-weight"]]);
  expect(Object.fromEntries(hooks)).toEqual({
    "karpenter-shim-demo-uninstall": "1",
    "cloud-controller-demo-uninstall": "2",
  });
  expect(getPod(example, "karpenter-shim-demo-crds").spec.containers[0].args).toEqual(["upgrade-crds"]);
});

it.each([
  ["karpenter-shim", {}],
  // Its own chart's requests are also for the NGINX proxies, which a tenant cluster does not run.
  ["cloud-controller", { requests: { cpu: "20m", memory: "64Mi" } }],
])("gives %s the resources of its own chart, but for %j", (chart, own) => {
  const { pod } = parse(readFileSync(resolveInRepository("charts", chart, "values.yaml"), "utf8"));
  expect(getPod(example, `${chart}-demo`).spec.containers[0].resources).toEqual({ ...pod.resources, ...own });
});

it("has no cloud-controller, and no node that waits for one, if it is switched off", async () => {
  const rendered = await render({ controlPlane: { advanced: { cloudControllerManager: { enabled: false } } } });
  expect(rendered.objects.filter(({ metadata }) => metadata.name.includes("cloud-controller"))).toEqual([]);
  expect(parse(readConfig(rendered, "karpenter-shim-demo")).join).toEqual({ externalCloudProvider: false });
});

it("gives the shim a network policy only if asked, and lets it reach the control plane", async () => {
  const egress = [{ ports: [{ port: 6443 }] }];
  const [byDefault, asked] = await Promise.all([
    render({ networkPolicy: { egress } }),
    render({ networkPolicy: { enabled: true, egress } }),
  ]);
  const policies = byDefault.objects.filter(({ kind }) => kind === "NetworkPolicy");
  expect(policies.map(({ metadata }) => metadata.name)).toEqual(["demo", "demo-etcd"]);
  expect(asked.find("NetworkPolicy", "karpenter-shim-demo").spec.egress).toEqual([
    ...egress,
    { ports: [{ port: 8443 }], to: [{ podSelector: asked.find("Deployment", "demo").spec.selector }] },
  ]);
});

it("gives all pods the common keys, and has a ServiceMonitor for each workload", async () => {
  const { workloads, find } = await render({ podLabels: { team: "a" }, metrics: { serviceMonitor: true } });
  for (const { kind, metadata, spec } of workloads) {
    expect(spec.template.metadata.labels.team).toBe("a");
    if (kind !== "Job") expect(find("ServiceMonitor", metadata.name).spec.selector).toEqual(spec.selector);
  }
});

it.each(["demo", "demo-etcd"])("gives a host token only to the sidecar of %s", (name) => {
  const { automountServiceAccountToken, volumes, initContainers, containers } = getPod(example, name).spec;
  const [token] = volumes.filter((volume: object) => JSON.stringify(volume).includes("serviceAccountToken"));
  const holders = [...initContainers, ...containers].filter(({ volumeMounts }) =>
    volumeMounts.some((mount: { name: string }) => mount.name === token.name),
  );
  expect([automountServiceAccountToken, holders.map((container) => container.name)]).toEqual([false, ["sidecar"]]);
});

it("installs beside other releases, and its pods pass the restricted Pod Security level", async () => {
  const host = await lab.addCluster("host", { kind: "api-only" });
  await host.addNamespace("demo", { "pod-security.kubernetes.io/enforce": "restricted" });
  await host.addNamespace("other");
  const install = (release: string, ...flags: string[]) =>
    host.runClient("helm", ["install", release, CHART, "--no-hooks", "--set=image.registry=r", ...flags]);
  await install("demo", "--namespace=demo");
  await install("a".repeat(47), "--namespace=demo");
  await install("demo", "--namespace=other", "--set=claimNamespace=other-machines");

  const items = example.workloads.map(({ metadata: { name }, spec }) => {
    const claims = (spec.volumeClaimTemplates ?? []).map(({ metadata }: { metadata: { name: string } }) => ({
      name: metadata.name,
      persistentVolumeClaim: { claimName: metadata.name },
    }));
    const pod = spec.template.spec;
    // Without hooks, their account does not exist.
    const changes = { serviceAccountName: "demo", volumes: [...(pod.volumes ?? []), ...claims] };
    return { apiVersion: "v1", kind: "Pod", metadata: { name }, spec: { ...pod, ...changes } };
  });
  const list = JSON.stringify({ apiVersion: "v1", kind: "List", items });
  const created = await host.kubectl(["create", "--namespace=demo", "--dry-run=server", "--filename=-"], list);
  expect(created.match(/ created /g)).toHaveLength(8);
});
