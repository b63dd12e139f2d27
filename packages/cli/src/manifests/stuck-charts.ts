// With `failurePolicy: abort`, a HelmChart's Job leaves a failed release alone, even after its file has been fixed.
import { ConfigMaps, type KubeObject, type Resource, Secrets, toKey } from "@nodeyard/types";
import { formatObjectId, type ManifestObject } from "./addons.ts";
import type { Finding } from "./finding.ts";

export type HelmChart = KubeObject & { spec?: { failurePolicy?: string; targetNamespace?: string; driver?: string } };

/** A HelmChartConfig's policy overrides its chart's. */
export function listAbortingCharts(charts: HelmChart[], configs: HelmChart[]): HelmChart[] {
  const overrides = new Map(configs.map(({ metadata, spec }) => [toKey(metadata), spec?.failurePolicy]));
  return charts.filter(({ metadata, spec }) => (overrides.get(toKey(metadata)) ?? spec?.failurePolicy) === "abort");
}

/** Where Helm stores the revisions of a chart's release. */
export function locateRelease({ metadata, spec }: HelmChart): {
  storage: Resource<KubeObject>;
  namespace?: string;
  labelSelector: string;
} {
  return {
    storage: spec?.driver === "configmap" ? ConfigMaps : Secrets,
    namespace: spec?.targetNamespace || metadata.namespace,
    labelSelector: `owner=helm,name=${metadata.name}`,
  };
}

export function checkRelease(chart: HelmChart, revisions: KubeObject[]): Finding[] {
  const { name, namespace: chartNamespace } = chart.metadata;
  const { storage, namespace, labelSelector } = locateRelease(chart);
  const [latest] = revisions
    .map(({ metadata }) => metadata.labels)
    .sort((a, b) => Number(b?.version) - Number(a?.version));
  if (latest?.status !== "failed") return [];
  // Without Helm's record of the failure, the Job installs or upgrades over what runs, and uninstalls nothing.
  const deleteRevision = `kubectl -n ${namespace} delete ${storage.plural} -l ${labelSelector},status=failed`;
  const deleteJob = `kubectl -n ${chartNamespace} delete job helm-install-${name}`;
  return [
    {
      kind: "ChartStuck",
      subject: formatObjectId(chart as ManifestObject),
      message: `failed in revision ${latest.version}, and with failurePolicy abort no change to it is installed. \`helm -n ${namespace} history ${name}\` gives the cause. Fix that, and then run \`${deleteRevision}\` and \`${deleteJob}\`.`,
    },
  ];
}
