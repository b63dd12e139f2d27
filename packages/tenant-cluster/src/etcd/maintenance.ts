// Compaction frees pages inside the file, and only defragmentation shrinks it. At its quota, etcd refuses every write.
import type { Alarm, EtcdClient, EtcdStatus } from "./client.ts";

export interface Usage {
  size: number;
  inUse: number;
  quota: number;
  /** The alarms of all members. */
  alarms: Alarm[];
  status: EtcdStatus;
}

const DEFAULT_QUOTA = 2 * 1024 ** 3;
const THRESHOLD = 0.8;
/** Defragmentation blocks the member, so it must gain at least this share of the quota. */
const MIN_GAIN = 0.05;
const DEFRAGMENT_TIMEOUT_MS = 600_000;

export async function readUsage(etcd: EtcdClient): Promise<Usage> {
  const status = await etcd.call<EtcdStatus>("maintenance/status");
  const { alarms = [] } = await etcd.call<{ alarms?: Alarm[] }>("maintenance/alarm", { action: "GET" });
  return {
    size: Number(status.dbSize ?? 0),
    inUse: Number(status.dbSizeInUse ?? 0),
    quota: Number(status.dbSizeQuota ?? 0) || DEFAULT_QUOTA,
    alarms: alarms.filter(({ alarm }) => alarm === "NOSPACE"),
    status,
  };
}

type Sizes = Pick<Usage, "size" | "inUse" | "quota">;

export function needsDefragmentation({ size, inUse, quota }: Sizes): boolean {
  return size >= quota * THRESHOLD && size - inUse >= quota * MIN_GAIN;
}

/** An alarm that is disarmed at the quota comes back with the next write. */
export function canDisarm({ size, quota }: Sizes): boolean {
  return size < quota * (1 - MIN_GAIN);
}

export function describeFullness({ inUse, quota }: Sizes): string | undefined {
  return inUse >= quota * THRESHOLD
    ? `etcd's data fills over ${THRESHOLD * 100}% of its quota of ${Math.round(quota / 1024 ** 2)} MiB. Delete objects, or raise --quota-backend-bytes in etcd's extraArgs.`
    : undefined;
}

/** `exclusively` runs its work while no other member does, so that a quorum keeps serving. */
export async function maintain(
  etcd: EtcdClient,
  exclusively: (work: () => Promise<void>) => Promise<void>,
): Promise<Usage> {
  let usage = await readUsage(etcd);
  if (usage.alarms.length > 0) {
    // The API server's own compaction begins with a write. This one fails if nothing is new.
    const compaction = { revision: usage.status.header.revision, physical: true };
    await etcd.call("kv/compaction", compaction, DEFRAGMENT_TIMEOUT_MS).catch(() => undefined);
    usage = await readUsage(etcd);
  }
  if (needsDefragmentation(usage)) {
    await exclusively(() => etcd.call("maintenance/defragment", {}, DEFRAGMENT_TIMEOUT_MS));
    usage = await readUsage(etcd);
  }
  // Any member's alarm stops all writes, and one that is still full raises it again.
  for (const alarm of canDisarm(usage) ? usage.alarms : [])
    await etcd.call("maintenance/alarm", { action: "DEACTIVATE", ...alarm });
  return usage;
}
