import { type Client, KeyedLock, retryOnConflict } from "@nodeyard/kube";
import { BOOT_LOGS_SECRET, type BootLog, encodeBootLog, readBootLogs, Secrets } from "@nodeyard/types";
import { type GetState, mergeLogs, selectLogs } from "./retention.ts";

/** Each tenant's logs are one Secret. So one compare-and-swap both adds a log and keeps the limits, whoever else writes. */
export class BootLogStore {
  private readonly lock = new KeyedLock();

  constructor(
    private readonly host: Client,
    private readonly getState: GetState,
  ) {}

  /** Without a log, it only drops those of machines that have become Ready. */
  save(namespace: string, read: BootLog | undefined, signal: AbortSignal): Promise<void> {
    return this.lock.hold(namespace, () => retryOnConflict(() => this.update(namespace, read, signal)));
  }

  private async update(namespace: string, read: BootLog | undefined, signal: AbortSignal): Promise<void> {
    const { host } = this;
    const ref = { namespace, name: BOOT_LOGS_SECRET };
    // RBAC can limit an apply to one name, and a create to none.
    const secret =
      (await host.get(Secrets, ref, { signal })) ??
      (read && (await host.apply(Secrets, { metadata: ref }, { signal })));
    if (!secret) return;
    const stored = readBootLogs(secret);
    const logs = new Map(stored.map((log) => [log.machineId, log]));
    if (read) {
      const merged = mergeLogs(logs.get(read.machineId), read);
      // Among the machines that are gone, it is the newest.
      if (merged.isFinal && !stored.includes(merged)) logs.delete(read.machineId);
      logs.set(read.machineId, merged);
    }
    const kept = selectLogs([...logs.values()], this.getState);
    const { resourceVersion } = secret.metadata;
    if (kept.length === 0) return host.delete(Secrets, ref, { resourceVersion, signal });

    const dropped = Object.keys(secret.data ?? {}).filter((key) => !kept.some(({ machineId }) => machineId === key));
    const changes = [
      ...dropped.map((key) => [key, null] as const),
      ...kept.filter((log) => !stored.includes(log)).map((log) => [log.machineId, encodeBootLog(log)] as const),
    ];
    if (changes.length > 0)
      await host.patch(Secrets, ref, { metadata: { resourceVersion }, data: Object.fromEntries(changes) }, { signal });
  }
}
