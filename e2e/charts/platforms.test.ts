// The charts as Flux builds them, and as OpenShift sees them.
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { CHARTS, packChart } from "@nodeyard/config/charts";
import { buildAsFlux, HELM, HELM_3, obtainTool, resolveInRepository, run } from "@nodeyard/lab";
import { describe, expect, it } from "vitest";
import { parse, parseAllDocuments } from "yaml";
import { createFolder } from "../support/cli.ts";

const [helm3, helm4] = await Promise.all([obtainTool(HELM_3), obtainTool(HELM)]);
const image = { registry: "registry.example" };
const OPENSHIFT = "--api-versions=security.openshift.io/v1";
const global = { nodeyard: { image, tenant: { isHost: true } } };
const VALUES: Record<string, object> = {
  "karpenter-shim": { image, tenant: { kubeconfigSecret: "s" } },
  "tofu-provider": { image, runs: { cacheClaim: "plugins" } },
  nodeyard: {
    global,
    providers: { capi: true },
    sharedNodes: { host: true },
    autoNodes: { host: true, tenant: true, cloudController: true },
  },
};

async function render(
  chart: string,
  { path = resolveInRepository("charts", chart), helm = helm4, flags = [] as string[] },
) {
  const input = JSON.stringify(VALUES[chart] ?? { image });
  const text = await run(helm, ["template", "r", path, "--include-crds", "--values=-", ...flags], { input });
  return text
    .split(/^---$/m)
    .map((document) => document.trim())
    .sort();
}

/** Those of Deployments, DaemonSets and hooks, and of the Jobs that tofu-provider makes. */
async function renderPods(chart: string, ...flags: string[]) {
  const documents = (await render(chart, { flags })).filter((text) => !text.includes("CustomResourceDefinition"));
  const objects = parseAllDocuments(documents.join("\n---\n")).flatMap((document) => document.toJS() ?? []);
  const pods = objects.flatMap(({ kind, spec, data }) =>
    kind === "Secret" && data
      ? (parse(atob(data["values.yaml"])).runs?.podTemplate?.spec ?? [])
      : (spec?.template?.spec ?? []),
  );
  return { pods, roles: objects.filter(({ kind }) => kind.endsWith("Role")) };
}

describe.each(Object.keys(CHARTS))("%s", (chart) => {
  it("is the same from a clone, from its archive, and as Flux builds it", async () => {
    const archive = join(createFolder({}), "chart.tgz");
    writeFileSync(archive, packChart(chart));
    const built = buildAsFlux(chart, createFolder({}));
    const [clone, ...others] = await Promise.all(
      [{}, { path: archive }, { path: built }].map((options) => render(chart, options)),
    );
    expect(others).toEqual([clone, clone]);
    if (chart === "nodeyard")
      expect(await render(chart, { path: built, helm: helm3 })).toEqual(await render(chart, { helm: helm3 }));
  });

  it("leaves its pods' user and groups to OpenShift, unless they may use the privileged constraint", async () => {
    const { pods, roles } = await renderPods(chart, OPENSHIFT);
    const privileged = roles.filter(({ rules }) => JSON.stringify(rules).includes('["privileged"]'));
    const accounts = privileged.map(({ metadata }) => metadata.name.split(".")[1]);
    const withIds = pods.filter((pod) =>
      /"(runAsUser|runAsGroup|fsGroup|supplementalGroups)"/.test(JSON.stringify(pod)),
    );
    const expected = chart === "cloud-controller" ? ["cloud-controller-default-proxy"] : [];
    expect([withIds.map((pod) => pod.serviceAccountName), accounts]).toEqual([expected, expected]);
    const others = pods.filter((pod) => !withIds.includes(pod));
    expect(new Set(others.map((pod) => pod.securityContext.runAsNonRoot))).toEqual(new Set([true]));
  });
});

it("elsewhere, OpenTofu's Jobs can write to their cache volume, and the proxies get no access to OpenShift's API", async () => {
  const [tofu, cloud] = await Promise.all([renderPods("tofu-provider"), renderPods("cloud-controller")]);
  const job = tofu.pods.find((pod) => pod.serviceAccountName === "tofu-run");
  expect(job.securityContext).toMatchObject({ runAsNonRoot: true, fsGroup: 65_534 });
  expect(JSON.stringify(cloud.roles)).not.toContain("openshift");
});
