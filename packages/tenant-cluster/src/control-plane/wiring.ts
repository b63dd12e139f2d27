import { join } from "node:path";
import type { ControlPlaneSidecarConfig } from "@nodeyard/config/tenant-cluster";
import { Client, fetchClusterId, fromKubeconfigFile, type ReconcileResult, retry, runTogether } from "@nodeyard/kube";
import { type HookContext, runLeaderElection, type Service } from "@nodeyard/service";
import { ConfigMaps, getTenantClusterNames, parseTenantClusterStatus, Services } from "@nodeyard/types";
import { FILES, syncFiles } from "../pki/files.ts";
import { compareVersions } from "../sidecar/changes.ts";
import { type ClusterRecord, fetchRecord, updateRecord } from "../sidecar/record.ts";
import { describeStart, Sidecar, type Wait } from "../sidecar/sidecar.ts";
import { buildFiles } from "./files.ts";
import { Leader } from "./leader.ts";
import { checkChange, findStartBlocker } from "./start.ts";

type Config = ControlPlaneSidecarConfig;

const RENEWAL_CHECK_MS = 10_000;

export function wireControlPlane(service: Service, config: Config): void {
  const { host, log } = service;
  const sidecar = new Sidecar(service, config.name);
  const services = sidecar.watchObject(Services, config.name);
  const tenant = Client.open(fromKubeconfigFile(join(FILES, "sidecar/kubeconfig")), { name: "nodeyard", log });
  const lease = { ...sidecar.ref, name: `${config.name}-control-plane` };

  service.start(async (signal) => {
    await sidecar.waitForStart(signal, () => prepare(sidecar, config));
    if (signal.aborted) return;
    const probe = { method: "GET", path: "/readyz", timeoutMs: 5000, signal } as const;
    const apiServerReady = retry(() => tenant.text(probe), { backoff: 100, signal });
    await runTogether(signal, [
      (stop) => sidecar.createController("files", () => maintainPod(sidecar, config)).run(stop),
      async (stop) => {
        await apiServerReady;
        await sidecar.createController("record", () => recordCluster(sidecar, config, tenant)).run(stop);
      },
      (stop) =>
        runLeaderElection({ host, tenant, lease, log, signal: stop }, (term) =>
          new Leader({ sidecar, config, services, apiServerReady }, term).run(),
        ),
    ]);
  });
}

async function prepare(sidecar: Sidecar, config: Config): Promise<ClusterRecord | Wait> {
  const { record, status, ref } = sidecar;
  if (!record) return { message: "Waiting for etcd's sidecar to provide the keys." };
  await syncFiles(FILES, buildFiles(config, ref.namespace, record));
  const blocker = findStartBlocker(config, { ...record, start: describeStart(record) }, status, Date.now());
  if (blocker?.request) await sidecar.writeStatus(sidecar.host, { backupRequest: blocker.request });
  return blocker ?? record;
}

async function maintainPod(sidecar: Sidecar, config: Config): Promise<ReconcileResult | void> {
  // An API server's caches would not notice that its data has changed.
  if ((sidecar.record?.etcd.restoreId ?? 0) > (sidecar.started?.restoreId ?? 0)) return sidecar.replacePod();
  const record = sidecar.runningRecord;
  const files = record ? await syncFiles(FILES, buildFiles(config, sidecar.ref.namespace, record)) : [];
  if (files.length > 0) sidecar.log.info({ files }, "renewed");
  await sidecar.updateReport();
  return { afterMs: RENEWAL_CHECK_MS };
}

/** Only a version that has run is recorded, so an upgrade to an image that does not exist can be rolled back. */
async function recordCluster(sidecar: Sidecar, { version, network }: Config, tenant: Client): Promise<void> {
  const record = sidecar.runningRecord;
  const isRecorded = ({ cluster }: ClusterRecord): boolean => compareVersions(cluster.version ?? "", version) >= 0;
  if (!record || isRecorded(record)) return;
  const clusterId = await fetchClusterId(tenant);
  await updateRecord(sidecar.host, sidecar.ref, record, (live) =>
    isRecorded(live) ? live : { ...live, cluster: { ...live.cluster, version, networking: network, clusterId } },
  );
}

export async function checkUpgrade(
  { host, flags: { namespace } }: HookContext,
  config: Config,
): Promise<string | undefined> {
  const record = await fetchRecord(host, { namespace, name: config.name });
  const status = await host.get(ConfigMaps, { namespace, name: getTenantClusterNames(config.name).status });
  return record && checkChange(config, record, parseTenantClusterStatus(status));
}
