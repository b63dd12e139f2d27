import type { EtcdSidecarConfig } from "@nodeyard/config/tenant-cluster";
import { poll, repeat, runTogether } from "@nodeyard/kube";
import { runLeaderElection, type Service } from "@nodeyard/service";
import { getErrorMessage } from "@nodeyard/types";
import { BackupController } from "../backups/controller.ts";
import { BackupStore } from "../backups/store.ts";
import { Sidecar } from "../sidecar/sidecar.ts";
import { EtcdClient } from "./client.ts";
import { canDisarm, describeFullness, maintain } from "./maintenance.ts";
import { MemberController } from "./member.ts";
import { DataVolume } from "./volume.ts";

const MAINTENANCE_MS = 10_000;
/** The first check comes before etcd is up, and restored data can be full. */
const MAINTENANCE_BACKOFF = { initialMs: 500, maxMs: MAINTENANCE_MS };

export function wireEtcd(service: Service, config: EtcdSidecarConfig): void {
  const { host, log, metrics } = service;
  const sidecar = new Sidecar(service, config.name);
  const deps = { sidecar, config, etcd: new EtcdClient(), volume: new DataVolume(), store: new BackupStore() };
  const lease = { ...sidecar.ref, name: `${config.name}-defragment` };

  const problems = new Map<string, string | undefined>();
  const setProblem = (source: string, message: string | undefined): Promise<void> => {
    if (message && message !== problems.get(source)) log.error({ reason: message }, "etcd needs attention");
    problems.set(source, message);
    return sidecar.updateReport({ problem: [...problems.values()].filter(Boolean).join(" ") || undefined });
  };
  const member = new MemberController(deps);
  const backups = new BackupController({ ...deps, metrics, setProblem: (message) => setProblem("backups", message) });

  const maintainOnce = async (signal: AbortSignal): Promise<boolean> => {
    const usage = await maintain(deps.etcd, (work) =>
      runLeaderElection({ host, tenant: host, lease, log, signal }, async () => {
        await work();
        log.info({}, "defragmented");
      }),
    );
    const hasSpace = canDisarm(usage);
    await sidecar.updateReport({ hasSpace });
    await setProblem("quota", describeFullness(usage));
    return hasSpace;
  };
  const maintainUntilSpace = (signal: AbortSignal): Promise<unknown> => {
    const warn = (error: unknown): void => log.warn({ error: getErrorMessage(error) }, "cannot check etcd's size");
    return poll(() => maintainOnce(signal).catch(warn), { timeoutMs: Infinity, backoff: MAINTENANCE_BACKOFF, signal });
  };

  service.start(async (signal) => {
    await sidecar.waitForStart(signal, () => member.prepare());
    await runTogether(signal, [
      (stop) => sidecar.createController("member", () => member.reconcile()).run(stop),
      (stop) => sidecar.createController("backups", () => backups.reconcile()).run(stop),
      (stop) => repeat(stop, MAINTENANCE_MS, () => maintainUntilSpace(stop)),
    ]);
  });
}
