import type { EtcdSidecarConfig } from "@nodeyard/config/tenant-cluster";
import type { ReconcileResult } from "@nodeyard/kube";
import type { Metrics } from "@nodeyard/service";
import { getErrorMessage } from "@nodeyard/types";
import { Cron } from "croner";
import type { EtcdClient } from "../etcd/client.ts";
import type { Sidecar } from "../sidecar/sidecar.ts";
import { type BackupStore, formatBackupName, parseBackupName } from "./store.ts";

const RECHECK_MS = 5000;
/** etcd starts after its sidecar and stops before it, and a backup can be due meanwhile. */
const ETCD_GRACE_MS = 60_000;

interface Dependencies {
  sidecar: Sidecar;
  config: EtcdSidecarConfig;
  etcd: EtcdClient;
  store: BackupStore;
  metrics: Metrics;
  setProblem(message: string | undefined): Promise<void>;
}

/** The first is due at once, and so is one whose time passed while the pod was down. */
export function isBackupDue(schedule: string, last: number | undefined, now: number): boolean {
  if (!schedule) return false;
  if (last === undefined) return true;
  return (new Cron(schedule, { utcOffset: 0 }).nextRun(new Date(last))?.getTime() ?? Infinity) <= now;
}

/** Takes the scheduled backups, and the one that an upgrade waits for. Each member keeps its own. */
export class BackupController {
  private readonly lastBackup;
  private retryAt = 0;
  private waitingSince?: number;

  constructor(private readonly deps: Dependencies) {
    this.lastBackup = deps.metrics.gauge(
      "last_backup_timestamp_seconds",
      "When this member's newest backup was taken.",
    );
  }

  async reconcile(): Promise<ReconcileResult> {
    const { sidecar, config, store } = this.deps;
    const request = sidecar.status.backupRequest?.id;
    const requested = request && formatBackupName(Date.parse(request), "before-upgrade");
    const readTime = async (reason?: "scheduled"): Promise<number | undefined> =>
      parseBackupName((await store.listNames(reason)).at(-1) ?? "")?.time;

    // Also before a backup, so that a lower `keep` makes space on a full volume.
    await store.prune(config.backups.keep);
    if (requested && !(await store.has(requested))) await this.take(requested);
    else if (isBackupDue(config.backups.schedule, await readTime("scheduled"), Date.now()))
      await this.take(formatBackupName(Date.now(), "scheduled"));

    const last = await readTime();
    this.lastBackup.set((last ?? 0) / 1000);
    await sidecar.updateReport({
      backupRequest: requested && (await store.has(requested)) ? request : undefined,
      lastBackup: last ? new Date(last).toISOString() : undefined,
    });
    return { afterMs: RECHECK_MS };
  }

  private async take(name: string): Promise<void> {
    const { sidecar, etcd, store } = this.deps;
    const record = sidecar.runningRecord;
    // Before its first API server has run, there is nothing to keep.
    if (!record?.cluster.version || performance.now() < this.retryAt) return;
    try {
      if (!(await this.catchUp())) return;
      await store.save(name, record, etcd.readSnapshot());
    } catch (error) {
      const isFull = (error as NodeJS.ErrnoException).code === "ENOSPC";
      this.retryAt = performance.now() + (isFull ? 60_000 : RECHECK_MS / 2);
      const cause = isFull ? "its volume is full. Enlarge it, or lower backups.keep" : getErrorMessage(error);
      return this.deps.setProblem(`A backup has failed: ${cause}.`);
    }
    sidecar.log.info({ name }, "backed up");
    await this.deps.setProblem(undefined);
  }

  /** False while etcd may still be starting. */
  private async catchUp(): Promise<boolean> {
    this.waitingSince ??= performance.now();
    try {
      await this.deps.etcd.catchUp();
    } catch (error) {
      if (performance.now() - this.waitingSince < ETCD_GRACE_MS) return false;
      throw error;
    }
    this.waitingSince = undefined;
    return true;
  }
}
