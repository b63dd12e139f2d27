import { UsageError } from "@nodeyard/config";
import { type Client, hasCode } from "@nodeyard/kube";
import { getErrorMessage, type KubeObject, namespaced } from "@nodeyard/types";
import { listIfServed } from "../connection.ts";
import { formatObjectId, type ManifestObject } from "./addons.ts";
import { type Finding, formatServers, listServerManifests, type Snapshot } from "./findings.ts";
import { groupBy } from "./group-by.ts";
import { areEquivalent } from "./rewriting.ts";
import { findStuckCharts, type HelmChart } from "./stuck-charts.ts";

export const Addons = namespaced<KubeObject & { spec?: { source?: string; checksum?: string } }>(
  "k3s.cattle.io/v1",
  "Addon",
);
export const HelmCharts = namespaced<HelmChart>("helm.cattle.io/v1", "HelmChart");

export interface LiveVersion {
  path: string;
  /** Those whose copy was the last to be applied. */
  servers: string[];
}

export interface LiveState {
  versions: LiveVersion[];
  findings: Finding[];
  charts: string[];
}

/** An Addon holds the SHA-256 of the file that was last applied. */
export async function readLiveState(client: Client, snapshots: Snapshot[]): Promise<LiveState> {
  const [addons, charts] = await Promise.all([
    client.list(Addons, { namespace: "kube-system" }),
    listIfServed(client, HelmCharts),
  ]).catch((error: unknown) => {
    const cause = hasCode(error, 404) ? "it has no Addons, so it is neither RKE2 nor k3s" : getErrorMessage(error);
    throw new UsageError(`Cannot ask the cluster: ${cause}. Check --kubeconfig.`);
  });
  const live: LiveState = {
    versions: [],
    findings: [],
    charts: charts.map((chart) => formatObjectId(chart as ManifestObject)),
  };
  for (const [path, copies] of groupBy(listServerManifests(snapshots), (manifest) => manifest.path)) {
    const checksum = addons.find(({ metadata }) => metadata.name === copies[0]?.addon)?.spec?.checksum;
    const applied = copies.find((copy) => copy.checksum === checksum);
    const servers = copies
      .filter(({ content }) => applied && areEquivalent(content, applied.content))
      .map(({ server }) => server);
    live.versions.push({ path, servers });
    if (servers.length > 0) continue;
    const cause = checksum ? `is live in a version that is not on ${formatServers(copies)}` : "has never been applied";
    live.findings.push({
      kind: "NotLive",
      subject: path,
      message: `${cause}. Wait 15 s, and then see its Addon's events, or look for another server.`,
    });
  }
  live.findings.push(...(await findStuckCharts(client, charts)));
  return live;
}
