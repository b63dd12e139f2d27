// With `failurePolicy: abort`, a HelmChart's Job leaves a failed release alone, even after its file has been fixed.
import { type Client, hasCode } from "@nodeyard/kube";
import { ConfigMaps, type KubeObject, namespaced, Secrets, toKey } from "@nodeyard/types";
import { listIfServed } from "../connection.ts";
import { warn } from "../terminal.ts";
import { formatObjectId, type ManifestObject } from "./addons.ts";
import type { Finding } from "./findings.ts";

export type HelmChart = KubeObject & { spec?: { failurePolicy?: string; targetNamespace?: string; driver?: string } };

const HelmChartConfigs = namespaced<HelmChart>("helm.cattle.io/v1", "HelmChartConfig");

export async function findStuckCharts(client: Client, charts: HelmChart[]): Promise<Finding[]> {
  try {
    const configs = new Map((await listIfServed(client, HelmChartConfigs)).map((each) => [toKey(each.metadata), each]));
    const aborting = charts.filter(
      ({ metadata, spec }) => (configs.get(toKey(metadata))?.spec?.failurePolicy ?? spec?.failurePolicy) === "abort",
    );
    return (await Promise.all(aborting.map((chart) => checkRelease(client, chart)))).flat();
  } catch (error) {
    if (!hasCode(error, 403)) throw error;
    warn("Failed releases were not looked for. That needs the right to list HelmChartConfigs and Helm's Secrets.");
    return [];
  }
}

async function checkRelease(client: Client, chart: HelmChart): Promise<Finding[]> {
  const { name, namespace: chartNamespace } = chart.metadata;
  const namespace = chart.spec?.targetNamespace || chartNamespace;
  const storage = chart.spec?.driver === "configmap" ? ConfigMaps : Secrets;
  const labelSelector = `owner=helm,name=${name}`;
  const revisions = await client.list<KubeObject>(storage, { namespace, labelSelector });
  const [latest] = revisions
    .map(({ metadata }) => metadata.labels)
    .sort((a, b) => Number(b?.version) - Number(a?.version));
  if (latest?.status !== "failed") return [];
  // Without Helm's record of the failure, the Job installs or upgrades over what runs, and uninstalls nothing.
  const forget = `kubectl -n ${namespace} delete ${storage.plural} -l ${labelSelector},status=failed`;
  const rerun = `kubectl -n ${chartNamespace} delete job helm-install-${name}`;
  return [
    {
      kind: "ChartStuck",
      subject: formatObjectId(chart as ManifestObject),
      message: `failed in revision ${latest.version}, and with failurePolicy abort no change to it is installed. \`helm -n ${namespace} history ${name}\` gives the cause. Fix that, and then run \`${forget}\` and \`${rerun}\`.`,
    },
  ];
}
