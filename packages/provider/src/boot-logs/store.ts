import { type Client, KeyedLock, retryOnConflict } from "@nodeyard/kube";
import { BOOT_LOGS_SECRET, type BootLog, encodeBootLog, readBootLogs, Secrets } from "@nodeyard/types";
import { addLogs, type GetState, selectLogs } from "./retention.ts";

const MAX_CONFLICTS = 20;

/** Each tenant's logs are one Secret. So one compare-and-swap both adds a log and keeps the limits, whoever else writes. */
export class BootLogStore {
  private readonly lock = new KeyedLock();
  /** By namespace. Machines tend to fail together, and those that wait for a write share the next one. */
  private readonly batches = new Map<string, { reads: BootLog[]; saved: Promise<void> }>();

  constructor(
    private readonly host: Client,
    private readonly getState: GetState,
  ) {}

  /** Without a log, it only drops those of machines that have become Ready. */
  save(namespace: string, read?: BootLog): Promise<void> {
    const batch = this.batches.get(namespace) ?? this.startBatch(namespace);
    if (read) batch.reads.push(read);
    return batch.saved;
  }

  private startBatch(namespace: string): { reads: BootLog[]; saved: Promise<void> } {
    const reads: BootLog[] = [];
    const saved = this.lock.hold(namespace, () => {
      this.batches.delete(namespace);
      return retryOnConflict(() => this.update(namespace, reads), MAX_CONFLICTS);
    });
    this.batches.set(namespace, { reads, saved });
    return { reads, saved };
  }

  private async update(namespace: string, reads: BootLog[]): Promise<void> {
    const { host } = this;
    const ref = { namespace, name: BOOT_LOGS_SECRET };
    let secret = await host.get(Secrets, ref);
    const stored = readBootLogs(secret);
    const kept = selectLogs(addLogs(stored, reads), this.getState);
    if (kept.length === 0)
      return secret && host.delete(Secrets, ref, { resourceVersion: secret.metadata.resourceVersion });
    // RBAC can limit an apply to one name, and a create to none.
    secret ??= await host.apply(Secrets, { metadata: ref });
    // Another provider has just created it.
    if (stored.length !== readBootLogs(secret).length) return this.update(namespace, reads);

    const dropped = Object.keys(secret.data ?? {}).filter((key) => !kept.some(({ machineId }) => machineId === key));
    const changes = [
      ...dropped.map((key) => [key, null] as const),
      ...kept.filter((log) => !stored.includes(log)).map((log) => [log.machineId, encodeBootLog(log)] as const),
    ];
    if (changes.length === 0) return;
    const { resourceVersion } = secret.metadata;
    await host.patch(Secrets, ref, { metadata: { resourceVersion }, data: Object.fromEntries(changes) });
  }
}
