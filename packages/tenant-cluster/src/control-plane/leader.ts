import { isDeepStrictEqual } from "node:util";
import type { ControlPlaneSidecarConfig } from "@nodeyard/config/tenant-cluster";
import { type Client, fetchClusterId, type Informer, type ReconcileResult, runTogether } from "@nodeyard/kube";
import type { Term } from "@nodeyard/service";
import {
  type ClusterReport,
  formatSelector,
  getErrorMessage,
  listEtcdMembers,
  POD_REPORT_PREFIX,
  Pods,
  type Service,
  toSelector,
} from "@nodeyard/types";
import { type ClusterRecord, updateRecord } from "../sidecar/record.ts";
import type { Sidecar } from "../sidecar/sidecar.ts";
import { applyAccess, applyAddOns, applyJoinObjects } from "../tenant/apply.ts";
import { runLocalVolumes } from "../tenant/local-volumes.ts";
import type { TenantSettings } from "../tenant/settings.ts";
import { addHost } from "./endpoint.ts";
import { describeAuthorityExpiry, hasAgent, summarizeNodes, TunnelHealth } from "./health.ts";
import { HostNetwork, type NetworkState } from "./host-network.ts";
import { listKubeconfigs, syncKubeconfig } from "./kubeconfigs.ts";

/** How soon an administrator's edit of our objects is undone. */
const RESYNC_MS = 30_000;
const RETRY_MS = 3000;
const MAX_MESSAGE_LENGTH = 600;

interface Dependencies {
  sidecar: Sidecar;
  config: ControlPlaneSidecarConfig;
  services: Informer<Service>;
  /** Resolves when this pod's API server has been ready. */
  apiServerReady: Promise<unknown>;
}

/** What one pod does for all: the endpoint, the kubeconfigs, the objects in the tenant, and the report. */
export class Leader {
  private readonly network: HostNetwork;
  private readonly tunnel = new TunnelHealth();
  private last?: { inputs: unknown; nextAt: number };

  constructor(
    private readonly deps: Dependencies,
    private readonly term: Term,
  ) {
    this.network = new HostNetwork(term.host, deps.config);
  }

  run(): Promise<void> {
    const { sidecar, config, services, apiServerReady } = this.deps;
    const controller = sidecar.createController("cluster", () => this.reconcile()).watch(services, () => ["cluster"]);
    const runVolumes = async (signal: AbortSignal): Promise<void> => {
      await apiServerReady;
      if (config.addOns.localPath) await runLocalVolumes(this.term.tenant, { log: sidecar.log, signal });
    };
    return runTogether(this.term.signal, [(signal) => controller.run(signal), runVolumes]);
  }

  private async reconcile(): Promise<ReconcileResult> {
    const { sidecar, services } = this.deps;
    const record = sidecar.runningRecord;
    if (!record) return undefined;
    // Its own writes to the status and the Secret wake it too.
    const inputs = services.list();
    if (!this.last || performance.now() >= this.last.nextAt || !isDeepStrictEqual(inputs, this.last.inputs)) {
      const report = await this.sync(record, inputs[0]);
      await this.writeReport(report);
      const isSettled = report.problems.every(({ reason }) => !["NoEndpoint", "ApplyFailed"].includes(reason));
      this.last = { inputs, nextAt: performance.now() + (isSettled ? RESYNC_MS : RETRY_MS) };
    }
    return { afterMs: Math.max(1, this.last.nextAt - performance.now()) };
  }

  private async sync(record: ClusterRecord, service: Service | undefined): Promise<ClusterReport> {
    const { sidecar, config, apiServerReady } = this.deps;
    const { host, tenant, signal } = this.term;
    const problems: ClusterReport["problems"] = [];
    // No failure may keep the other steps from running, because the tenant can cause one.
    const attempt = <T>(work: Promise<T>): Promise<{ value: T } | undefined> =>
      work.then(
        (value) => ({ value }),
        (error: unknown) =>
          void problems.push({ reason: "ApplyFailed", message: getErrorMessage(error).slice(0, MAX_MESSAGE_LENGTH) }),
      );

    // These need no API server, so they are done while it starts.
    const { namespace } = sidecar.ref;
    const [network, ...kubeconfigs] = await Promise.all([
      this.publishHost(record, service),
      ...listKubeconfigs(config, namespace).map((spec) =>
        attempt(syncKubeconfig(host, namespace, record.keys.ca, spec)),
      ),
    ]);
    await apiServerReady;

    const { endpoints } = network;
    const settings: TenantSettings = { ...config, caCertificate: record.keys.ca.cert, endpoints };
    const [clusterId, access, join] = await Promise.all([
      attempt(fetchClusterId(tenant)),
      attempt(applyAccess(tenant, settings)),
      endpoints && attempt(applyJoinObjects(tenant, settings)),
    ]);
    const [nodes] = await Promise.all([
      attempt(summarizeNodes(tenant, signal)),
      attempt(applyAddOns(tenant, settings)),
    ]);

    const isAgentMissing = !!nodes?.value.expectsAgent && !(await hasAgent());
    if (this.tunnel.observe(isAgentMissing, performance.now()) && endpoints) {
      const message = `No node has reached the tunnel, so logs, exec and webhooks fail. Let machines reach ${endpoints.tunnel.host}:${endpoints.tunnel.port}, or set controlPlane.advanced.konnectivity.endpoint.`;
      problems.push({ reason: "NoTunnel", message });
    }
    const expiry = describeAuthorityExpiry(record.keys, Date.now());
    return {
      version: config.version,
      endpoint: endpoints && `${endpoints.apiServer.host}:${endpoints.apiServer.port}`,
      clusterId: clusterId?.value ?? record.cluster.clusterId,
      restoreId: record.etcd.restoreId,
      isJoinable: !!access && !!join && kubeconfigs.every(Boolean),
      oldestKubelet: nodes ? nodes.value.oldestKubelet : sidecar.status.cluster?.oldestKubelet,
      problems: [
        ...problems,
        ...network.problems,
        ...(expiry ? [{ reason: "AuthorityExpires", message: expiry }] : []),
      ],
    };
  }

  /** Every pod puts the record's hosts into its certificate. */
  private async publishHost(record: ClusterRecord, service: Service | undefined): Promise<NetworkState> {
    const previous = record.cluster.hosts?.[0];
    const state = await this.network.observe(service, previous);
    const { host } = state;
    if (host && host !== previous) {
      await updateRecord(this.term.host, this.deps.sidecar.ref, record, (live) => ({
        ...live,
        cluster: { ...live.cluster, hosts: addHost(live.cluster.hosts, host) },
      }));
    }
    return state;
  }

  private async writeReport(report: ClusterReport): Promise<void> {
    const { sidecar, config } = this.deps;
    const { status } = sidecar;
    const changes: Record<string, object | null> = {};
    if (JSON.stringify(report) !== JSON.stringify(status.cluster)) {
      changes.cluster = report;
      for (const problem of report.problems) sidecar.log.warn(problem, "the cluster has a problem");
    }
    if (status.backupRequest?.version === config.version) changes.backupRequest = null;
    for (const pod of await listGonePods(this.term.host, this.deps, Object.keys(status.pods)))
      changes[POD_REPORT_PREFIX + pod] = null;
    if (Object.keys(changes).length > 0) await sidecar.writeStatus(this.term.host, changes);
  }
}

/** The reports were read before this list, so a pod that is missing from it is not just new. */
async function listGonePods(host: Client, { sidecar, config }: Dependencies, reported: string[]): Promise<string[]> {
  const members = listEtcdMembers(config.name, config.etcdMembers);
  const others = reported.filter((name) => name !== sidecar.podName && !members.includes(name));
  if (others.length === 0) return [];
  const labelSelector = formatSelector(toSelector({ "app.kubernetes.io/instance": config.name }));
  const pods = await host.list(Pods, { namespace: sidecar.ref.namespace, labelSelector });
  return others.filter((name) => !pods.some(({ metadata }) => metadata.name === name));
}
