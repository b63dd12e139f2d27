import { createHash } from "node:crypto";
import { isDeepStrictEqual } from "node:util";
import { type Client, hasCode, KeyedLock, type Log } from "@nodeyard/kube";
import { getNodeLeaseRef } from "@nodeyard/shared-nodes";
import { getErrorMessage, GROUP, type Labels, Leases, toKey } from "@nodeyard/types";
import type { HostCache } from "../host/cache.ts";
import { advanceCounter, type CpuCounter, cpuCounterSchema, type CpuSample } from "./cpu-counter.ts";

const ANNOTATION = `${GROUP}/cpu-counter`;
/** Two calls fit well into a scrape's usual 10 s. */
const REQUEST_OPTIONS = { timeoutMs: 2000 };
const MAX_CACHED_NODES = 1000;

/**
 * Keeps each node's counter on its Lease in the tenant, so that replicas agree and a restart loses nothing. The data is
 * the tenant's own, so it can mislead only itself, and its scrapes cost the host no write.
 */
export class CpuCounters {
  /** Used while the Lease is missing or unreachable. The oldest comes first. */
  private readonly cache = new Map<string, CpuCounter>();
  private readonly lock = new KeyedLock();

  constructor(
    private readonly tenant: Pick<Client, "patch">,
    private readonly hostCache: Pick<HostCache, "listPodsOnNode">,
    private readonly log: Log,
  ) {}

  /** A sample's `pod` is the tenant's namespace/name. Resolves with the counter in seconds. */
  advance(nodeName: string, samples: CpuSample[]): Promise<number> {
    return this.lock.hold(nodeName, async () => {
      // An empty patch reads the Lease with the permission that the heartbeats need anyway.
      const annotations = await this.patchLease(nodeName, undefined);
      const [stored, own] = [parseCounter(annotations?.[ANNOTATION]), this.cache.get(nodeName)];
      // Each counter is self-contained, so writes need no ordering: the higher one has seen more.
      const before = own && own.reported > (stored?.reported ?? -1) ? own : stored;
      const existing = this.hostCache
        .listPodsOnNode(nodeName)
        .flatMap(({ names }) => (names ? hash(toKey(names.tenant)) : []));
      const hashed = samples.map((sample) => ({ ...sample, pod: hash(sample.pod) }));
      const counter = advanceCounter(before, hashed, existing);

      this.cache.delete(nodeName);
      this.cache.set(nodeName, counter);
      const [oldest = ""] = this.cache.keys();
      if (this.cache.size > MAX_CACHED_NODES) this.cache.delete(oldest);
      if (annotations && !isDeepStrictEqual(counter, stored))
        await this.patchLease(nodeName, { [ANNOTATION]: JSON.stringify(counter) });
      return counter.reported;
    });
  }

  /** Resolves with its annotations, or with nothing if it cannot be reached. */
  private async patchLease(name: string, annotations: Labels | undefined): Promise<Labels | undefined> {
    try {
      const ref = getNodeLeaseRef(name);
      const { metadata } = await this.tenant.patch(Leases, ref, { metadata: { annotations } }, REQUEST_OPTIONS);
      return metadata.annotations ?? {};
    } catch (error) {
      if (!hasCode(error, 404))
        this.log.warn(
          { node: name, error: getErrorMessage(error) },
          "cannot share a node's CPU counter through its Lease",
        );
      return undefined;
    }
  }
}

/** Shorter than most names. */
function hash(pod: string): string {
  return createHash("sha256").update(pod).digest("base64").slice(0, 12);
}

function parseCounter(text: string | undefined): CpuCounter | undefined {
  try {
    return text ? cpuCounterSchema.parse(JSON.parse(text)) : undefined;
  } catch {
    // The tenant can write anything there.
    return undefined;
  }
}
