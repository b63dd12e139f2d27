import { isDeepStrictEqual } from "node:util";
import { compareReleases, parseRelease } from "@nodeyard/auto-nodes/pools";
import { type Client, fetchClusterId, type Log, repeat } from "@nodeyard/kube";
import { ConfigMaps, EndpointSlices, getErrorMessage, Nodes } from "@nodeyard/types";
import type { NotReadyReason } from "../not-ready-reason.ts";
import type { Settings } from "../settings.ts";
import { type Discovery, notJoinable, parseAgentDiscovery, parseKubeadmDiscovery } from "./discovery.ts";
import { CLUSTER_INFO, dryRunJoin } from "./dry-run.ts";
import { selectNodeVersion, VersionWindow } from "./version.ts";

/** All that a join takes from the tenant. */
export interface JoinTarget extends Discovery {
  cluster: string;
  version: string;
  usesCgroupfs?: boolean;
  /** The one in cluster-info. kubeadm gives it to the kubelet for good, whatever `join.endpoint` is. */
  publishedEndpoint?: string;
}

const POLL_MS = 10_000;
const RETRY_MS = 2000;
const DRY_RUN_INTERVAL_MS = 600_000;

/** Polls whether, where and at which version machines can join. No watch shows a server's version or flags. */
export class JoinCheck {
  /** Undefined until the tenant has answered once. After that, an outage leaves it as it was. */
  result?: JoinTarget | NotReadyReason;
  onChange = (): void => undefined;
  private readonly versions: VersionWindow;
  private dryRunPassedAt = -Infinity;

  constructor(
    private readonly tenant: Client,
    private readonly settings: Pick<Settings, "join" | "kubelet" | "claimNamespace">,
    private readonly log: Log,
  ) {
    this.versions = new VersionWindow(settings.join.upgradeDelay);
  }

  get target(): JoinTarget | undefined {
    return this.result && "reason" in this.result ? undefined : this.result;
  }

  /** It starts from the versions of the existing machines, so that a restart does not shorten the upgrade delay. */
  async run(machineVersions: string[], signal: AbortSignal): Promise<void> {
    this.versions.observe(machineVersions.sort(compareReleases).slice(-1));
    const pollMs = Math.min(POLL_MS, Math.max(500, this.settings.join.upgradeDelay / 4));
    const getDelayMs = (): number => (this.target ? pollMs : RETRY_MS);
    await repeat(signal, getDelayMs, async () => {
      try {
        const [before, after] = [this.result, await this.check()];
        this.result = after;
        if (!isDeepStrictEqual(before, after)) this.onChange();
      } catch (error) {
        const fields = { error: getErrorMessage(error) };
        if (!signal.aborted) this.log.warn(fields, "cannot check whether the tenant can be joined, retrying");
      }
    });
  }

  private async check(): Promise<JoinTarget | NotReadyReason> {
    const { tenant, settings } = this;
    const [cluster, version, discovery] = await Promise.all([
      fetchClusterId(tenant),
      this.fetchVersion(),
      settings.join.method === "kubeadm" ? this.fetchKubeadmDiscovery() : this.fetchAgentDiscovery(),
    ]);
    if (typeof version !== "string") return version;
    if ("reason" in discovery) return discovery;
    if (performance.now() - this.dryRunPassedAt > DRY_RUN_INTERVAL_MS) {
      const notReady = await dryRunJoin(tenant, settings);
      if (notReady) return notReady;
      this.dryRunPassedAt = performance.now();
    }
    return { ...discovery, cluster, version };
  }

  /** A server is upgraded before its node's kubelet, so the control plane's Nodes cover the servers that did not answer. */
  private async fetchVersion(): Promise<string | NotReadyReason> {
    const [{ gitVersion }, servers] = await Promise.all([
      this.tenant.json<{ gitVersion?: string }>({ method: "GET", path: "/version", closesConnection: true }),
      this.tenant.list(Nodes, { labelSelector: "node-role.kubernetes.io/control-plane" }),
    ]);
    const seen = [gitVersion, ...servers.map(({ status }) => status?.nodeInfo?.kubeletVersion)];
    const oldest = this.versions.observe(seen.flatMap((text) => parseRelease(text) ?? []));
    return oldest
      ? selectNodeVersion(oldest, this.settings)
      : notJoinable("it reports no version. Check its /version.");
  }

  private async fetchKubeadmDiscovery(): Promise<Omit<JoinTarget, "cluster" | "version"> | NotReadyReason> {
    const [clusterInfo, kubeadm, kubelet] = await Promise.all([
      this.tenant.get(ConfigMaps, CLUSTER_INFO),
      this.tenant.get(ConfigMaps, { namespace: "kube-system", name: "kubeadm-config" }),
      this.tenant.get(ConfigMaps, { namespace: "kube-system", name: "kubelet-config" }),
    ]);
    const discovery = parseKubeadmDiscovery(clusterInfo, this.settings.join.endpoint);
    if ("reason" in discovery) return discovery;
    if (kubeadm && kubelet) {
      const published = parseKubeadmDiscovery(clusterInfo);
      return {
        ...discovery,
        usesCgroupfs: /cgroupDriver"?: *"?cgroupfs/.test(kubelet.data?.kubelet ?? ""),
        publishedEndpoint: "reason" in published ? undefined : published.endpoint,
      };
    }
    const missing = `the ConfigMap kube-system/${kubeadm ? "kubelet" : "kubeadm"}-config does not exist`;
    return notJoinable(`${missing}. Make it with \`kubeadm init phase upload-config all\`.`);
  }

  private async fetchAgentDiscovery(): Promise<Discovery | NotReadyReason> {
    const [rootCa, servers] = await Promise.all([
      this.tenant.get(ConfigMaps, { namespace: "kube-system", name: "kube-root-ca.crt" }),
      this.tenant.get(EndpointSlices, { namespace: "default", name: "kubernetes" }),
    ]);
    return parseAgentDiscovery(this.settings.join, rootCa, servers);
  }
}
