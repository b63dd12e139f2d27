import { expect, it } from "vitest";
import { checkRelease, type HelmChart, listAbortingCharts } from "./stuck-charts.ts";

const buildChart = (spec: HelmChart["spec"], namespace = "kube-system"): HelmChart => ({
  apiVersion: "helm.cattle.io/v1",
  kind: "HelmChart",
  metadata: { namespace, name: "app" },
  spec,
});
const toRevisions = (statuses: Record<number, string>) =>
  Object.entries(statuses).map(([version, status]) => ({ metadata: { name: "", labels: { version, status } } }));

it.each([
  ["abort", undefined, "kube-system", true],
  ["retry", undefined, "kube-system", false],
  [undefined, undefined, "kube-system", false],
  ["abort", "retry", "kube-system", false],
  ["retry", "abort", "kube-system", true],
  ["retry", "abort", "other", false],
])("a chart with %j, and a config with %j in %s, aborts: %j", (own, override, namespace, expected) => {
  const configs = [buildChart({ failurePolicy: override }, namespace)];
  expect(listAbortingCharts([buildChart({ failurePolicy: own })], configs).length > 0).toBe(expected);
});

it.each<[Record<number, string>, boolean]>([
  [{}, false],
  [{ 1: "failed" }, true],
  [{ 1: "failed", 2: "deployed" }, false],
  [{ 1: "deployed", 2: "pending-upgrade" }, false],
  [{ 9: "deployed", 10: "failed" }, true],
])("a release with the revisions %j is stuck: %j", (statuses, expected) => {
  expect(checkRelease(buildChart({}), toRevisions(statuses)).length > 0).toBe(expected);
});

it.each([
  [{ targetNamespace: "shop" }, "-n shop delete secrets"],
  [{ targetNamespace: "", driver: "configmap" }, "-n kube-system delete configmaps"],
])("gives the commands that free a chart with %j", (spec, deletion) => {
  expect(checkRelease(buildChart(spec), toRevisions({ 3: "failed" }))).toEqual([
    {
      kind: "ChartStuck",
      subject: "HelmChart.helm.cattle.io kube-system/app",
      message: expect.stringContaining(
        `\`kubectl ${deletion} -l owner=helm,name=app,status=failed\` and \`kubectl -n kube-system delete job helm-install-app\``,
      ),
    },
  ]);
});
