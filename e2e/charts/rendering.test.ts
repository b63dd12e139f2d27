import { readFileSync } from "node:fs";
import { join } from "node:path";
import { SERVICE_CHARTS } from "@nodeyard/config/charts";
import { findBundle, HELM, HELM_3, obtainTool, PROMTOOL, resolveInRepository, run } from "@nodeyard/lab";
import { describe, expect, it } from "vitest";
import { parse, parseAllDocuments } from "yaml";
import { createFolder } from "../support/cli.ts";

const [helm3, helm4, promtool] = await Promise.all([obtainTool(HELM_3), obtainTool(HELM), obtainTool(PROMTOOL)]);
const SERVICES = Object.keys(SERVICE_CHARTS);
const image = { registry: "registry.example", pullSecrets: ["pull"] };
const extras = {
  metrics: { serviceMonitor: true, alerts: true, labels: { release: "prometheus" } },
  networkPolicy: { enabled: true },
};
const getValues = (chart: string, more = {}) => ({
  image,
  ...extras,
  ...(chart === "karpenter-shim" && { tenant: { kubeconfigSecret: "s" } }),
  ...more,
});

const render = (chart: string, values: object, { helm = helm4, namespace = "ns" } = {}) =>
  run(helm, ["template", "r", resolveInRepository("charts", chart), `--namespace=${namespace}`, "--values=-"], {
    input: JSON.stringify(values),
  });
const parseObjects = (text: string) =>
  parseAllDocuments(text)
    .map((document) => document.toJS())
    .filter(Boolean);
const renderObjects = async (...args: Parameters<typeof render>) => parseObjects(await render(...args));
const umbrella = (values: object, shared = {}) =>
  renderObjects("nodeyard", { ...values, global: { nodeyard: { image, ...shared } } });
const ofKind = (objects: ReturnType<typeof parseObjects>, ...kinds: string[]) =>
  objects.filter(({ kind }) => kinds.includes(kind));
const getObjectKey = ({ kind, metadata }: ReturnType<typeof parseObjects>[number]) =>
  `${kind} ${metadata.namespace} ${metadata.name}`;

describe.each(SERVICES)("%s", (chart) => {
  it("renders the same each time, with Helm 3 and 4, and wants a registry", async () => {
    const [first, second, third] = await Promise.all(
      [helm4, helm4, helm3].map((helm) => render(chart, getValues(chart), { helm })),
    );
    expect(second).toBe(first);
    const byKey = (text = "") => Object.fromEntries(parseObjects(text).map((object) => [getObjectKey(object), object]));
    expect(byKey(third)).toEqual(byKey(first));
    await expect(render(chart, getValues(chart, { image: {} }))).rejects.toThrow("image.registry: is missing");
  });

  it("has two probed replicas with a budget, off Karpenter's nodes, and no wildcard RBAC rules", async () => {
    const nodeSelectorTerms = ["a", "b"].map((key) => ({ matchExpressions: [{ key, operator: "Exists" }] }));
    const objects = await renderObjects(
      chart,
      getValues(chart, {
        pod: { affinity: { nodeAffinity: { requiredDuringSchedulingIgnoredDuringExecution: { nodeSelectorTerms } } } },
      }),
    );
    const [{ spec }] = ofKind(objects, "Deployment");
    expect(spec.replicas).toBe(2);
    for (const container of spec.template.spec.containers)
      expect(Object.keys(container)).toEqual(expect.arrayContaining(["readinessProbe", "livenessProbe", "resources"]));
    const selectors = ofKind(objects, "PodDisruptionBudget", "NetworkPolicy", "ServiceMonitor").map(
      (each) => each.spec.selector ?? each.spec.podSelector,
    );
    expect(selectors).toEqual([spec.selector, spec.selector, spec.selector]);
    for (const pod of ofKind(objects, "Deployment", "Job").map((each) => each.spec.template.spec)) {
      expect(pod.imagePullSecrets).toEqual([{ name: "pull" }]);
      expect(
        JSON.stringify(pod.affinity).match(/"Exists"\},\{"key":"karpenter.sh\/nodepool","operator":"DoesNotExist"/g),
      ).toHaveLength(2);
    }
    expect(JSON.stringify(ofKind(objects, "Role", "ClusterRole"))).not.toContain('"*"');
  });

  it("has alerts that Prometheus accepts, on metrics that the service has", async () => {
    const [{ spec }] = ofKind(await renderObjects(chart, getValues(chart)), "PrometheusRule");
    expect(
      await run(promtool, ["check", "rules", join(createFolder({ "rules.json": JSON.stringify(spec) }), "rules.json")]),
    ).toContain("SUCCESS");
    const bundle = readFileSync(findBundle(chart), "utf8");
    expect(
      JSON.stringify(spec)
        .match(/(?<=nodeyard_)\w+/g)
        ?.filter((name) => !bundle.includes(`"${name}"`)),
    ).toEqual([]);
  });
});

it("the dashboard's queries are PromQL, on metrics that exist", async () => {
  const [{ metadata, data }] = await umbrella({ dashboard: true });
  const queries: string[] = JSON.parse(data["nodeyard.json"]).panels.map(
    (panel: { targets: { expr: string }[] }) => panel.targets[0]?.expr,
  );
  const rules = {
    groups: [{ name: "panels", rules: queries.map((expr, index) => ({ record: `panel${index}`, expr })) }],
  };
  expect(
    await run(promtool, ["check", "rules", join(createFolder({ "rules.json": JSON.stringify(rules) }), "rules.json")]),
  ).toContain(`${queries.length} rules found`);
  const bundles = ["placement-webhook", "karpenter-shim", "kubelet-proxy"]
    .map((name) => readFileSync(findBundle(name), "utf8"))
    .join();
  expect(
    queries
      .join()
      .match(/(?<=nodeyard_)\w+/g)
      // The bridge has this one, and e2e/day-two/metrics.test.ts finds it in a scrape.
      ?.filter((name) => name !== "karpenter_process_resident_memory_bytes")
      .filter((name) => !bundles.includes(`"${name.replace(/_(bucket|sum|count)$/, "")}"`)),
  ).toEqual([]);
  expect(metadata.labels.grafana_dashboard).toBe("1");
});

describe("the umbrella", () => {
  it.each([
    [
      { sharedNodes: { host: true }, autoNodes: { host: true } },
      ["metal-provider", "placement-webhook", "tofu-provider", "vm-provider"],
    ],
    [{ providers: { tofu: true, capi: true } }, ["capi-provider", "tofu-provider"]],
    [{ sharedNodes: { tenant: true } }, ["node-syncer-t"]],
    [{ autoNodes: { tenant: true, cloudController: true } }, ["cloud-controller-t", "karpenter-shim-t"]],
  ])("with %j runs %j", async (values, names) => {
    const objects = await umbrella(values, { tenant: { name: "t", kubeconfigSecret: "s" }, ...extras });
    expect(
      ofKind(objects, "Deployment")
        .map(({ metadata }) => metadata.name)
        .sort(),
    ).toEqual(names);
    expect(ofKind(objects, "ServiceMonitor")).toHaveLength(names.length);
    expect(new Set(objects.map(getObjectKey)).size).toBe(objects.length);
  });

  it("gives the shim and cloud-controller the same claims, and one cluster both halves", async () => {
    const objects = await umbrella(
      { autoNodes: { host: true, tenant: true, cloudController: true } },
      { tenant: { isHost: true }, claimNamespace: "claims" },
    );
    expect(
      ofKind(objects, "Secret").filter(({ data }) => atob(data["values.yaml"]).includes("claimNamespace: claims")),
    ).toHaveLength(2);
    expect(JSON.stringify(ofKind(objects, "RoleBinding"))).toContain("system:serviceaccounts:ns");
    expect(JSON.stringify(ofKind(objects, "ClusterRole"))).toContain("pods/eviction");
  });

  it.each([
    [{}, "Nothing is switched on"],
    [{ sharedNodes: { host: true, tenant: true } }, "never governs its own namespace"],
    [{ autoNodes: { host: true, tenant: true } }, "would read the tenant's kubeconfig"],
    [{ sharedNodes: { hots: true } }, "hots"],
  ])("refuses %j", (values, message) =>
    expect(umbrella(values, { tenant: { kubeconfigSecret: "s" } })).rejects.toThrow(message),
  );

  it("makes no object twice for two tenants, and no name too long for a long one", async () => {
    const global = { nodeyard: { image, ...extras, tenant: { kubeconfigSecret: "s" } } };
    const namespaces = ["a", "t".repeat(50)];
    const all = (
      await Promise.all(
        namespaces.flatMap((namespace) =>
          [{ autoNodes: { tenant: true, cloudController: true } }, { sharedNodes: { tenant: true } }].map((values) =>
            renderObjects("nodeyard", { ...values, global }, { namespace }),
          ),
        ),
      )
    ).flat();
    expect(new Set(all.map(getObjectKey)).size).toBe(all.length);
    expect(ofKind(all, "Job", "Service").filter(({ metadata }) => metadata.name.length > 63)).toEqual([]);
  });
});

it("tofu-provider gives the cloud's identity and the plugin cache to its Jobs alone", async () => {
  const annotations = { "eks.amazonaws.com/role-arn": "arn" };
  const runs = { serviceAccountAnnotations: annotations, projectedToken: { audience: "sts" }, cacheClaim: "plugins" };
  const objects = await renderObjects("tofu-provider", { image, runs });
  const annotated = ofKind(objects, "ServiceAccount").filter(
    ({ metadata }) => metadata.annotations?.["eks.amazonaws.com/role-arn"],
  );
  expect(annotated.map(({ metadata }) => metadata.name)).toEqual(["tofu-run"]);
  const [config] = ofKind(objects, "Secret").map(({ stringData, data }) =>
    parse(stringData?.["values.yaml"] ?? atob(data["values.yaml"])),
  );
  expect(config.runs.podTemplate.spec.volumes).toMatchObject([
    { name: "tmp" },
    { persistentVolumeClaim: { claimName: "plugins" } },
    { projected: { sources: [{ serviceAccountToken: { audience: "sts" } }] } },
  ]);
  expect(JSON.stringify(ofKind(objects, "Deployment"))).not.toMatch(/"sts"|"plugins"/);
});
