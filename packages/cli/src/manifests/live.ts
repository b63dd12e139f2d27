// What `check --kubeconfig` reads from the cluster.
import { UsageError } from "@nodeyard/config";
import { type Client, hasCode } from "@nodeyard/kube";
import { getErrorMessage, type KubeObject, namespaced } from "@nodeyard/types";
import { listIfServed } from "../connection.ts";
import { warn } from "../terminal.ts";
import { formatObjectId, type ManifestObject } from "./addons.ts";
import type { Finding } from "./finding.ts";
import { type Addon, checkLiveVersions, type LiveVersion } from "./live-versions.ts";
import type { Snapshot } from "./snapshot.ts";
import { checkRelease, type HelmChart, listAbortingCharts, locateRelease } from "./stuck-charts.ts";

export const Addons = namespaced<Addon>("k3s.cattle.io/v1", "Addon");
export const HelmCharts = namespaced<HelmChart>("helm.cattle.io/v1", "HelmChart");
const HelmChartConfigs = namespaced<HelmChart>("helm.cattle.io/v1", "HelmChartConfig");

export interface LiveState {
  versions: LiveVersion[];
  findings: Finding[];
  /** The IDs of the cluster's HelmCharts. */
  charts: string[];
}

export async function readLiveState(client: Client, snapshots: Snapshot[]): Promise<LiveState> {
  const [addons, charts] = await Promise.all([
    client.list(Addons, { namespace: "kube-system" }),
    listIfServed(client, HelmCharts),
  ]).catch((error: unknown) => {
    const cause = hasCode(error, 404) ? "it has no Addons, so it is neither RKE2 nor k3s" : getErrorMessage(error);
    throw new UsageError(`Cannot read the cluster: ${cause}. Check --kubeconfig.`);
  });
  const { versions, findings } = checkLiveVersions(snapshots, addons);
  return {
    versions,
    findings: [...findings, ...(await findStuckCharts(client, charts))],
    charts: charts.map((chart) => formatObjectId(chart as ManifestObject)),
  };
}

async function findStuckCharts(client: Client, charts: HelmChart[]): Promise<Finding[]> {
  try {
    const checks = listAbortingCharts(charts, await listIfServed(client, HelmChartConfigs)).map(async (chart) => {
      const { storage, namespace, labelSelector } = locateRelease(chart);
      return checkRelease(chart, await client.list<KubeObject>(storage, { namespace, labelSelector }));
    });
    return (await Promise.all(checks)).flat();
  } catch (error) {
    if (!hasCode(error, 403)) throw error;
    warn("Failed releases were not checked. That needs permission to list HelmChartConfigs and Helm's Secrets.");
    return [];
  }
}
