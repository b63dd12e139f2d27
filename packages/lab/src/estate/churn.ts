import { isDeleting, type Pod, Pods, Services } from "@nodeyard/types";
import type { Cluster } from "../clusters/cluster.ts";
import { BUSYBOX_IMAGE } from "../tools/image.ts";

/** Repeatable numbers from 0 up to 1: the minimal standard generator. */
export function seeded(seed: number): () => number {
  let state = (Math.abs(seed) % 2_147_483_646) + 1;
  return () => (state = (state * 48_271) % 2_147_483_647) / 2_147_483_647;
}

const namespace = "default";
const SLOTS = ["p0", "p1", "p2"];

/**
 * Pods that come and go in one tenant, each with a Service. Two fit on a machine. No controller owns them and Karpenter
 * may not evict them, so a wanted one that goes was lost. One, `anchor`, stays throughout.
 */
export class Churn {
  readonly wanted = new Set(["anchor"]);
  /** The UIDs of the pods that were made here, and that nobody has been asked to delete. */
  readonly kept = new Map<string, string>();
  changes = 0;

  constructor(
    readonly tenant: Cluster,
    private readonly random: () => number,
  ) {}

  /** Never rejects: what the API server misses now is made up for by a later `settle`. */
  async step(): Promise<void> {
    const name = SLOTS[Math.floor(this.random() * SLOTS.length)] ?? "";
    if (!this.wanted.delete(name)) this.wanted.add(name);
    this.changes++;
    await this.settle().catch(() => undefined);
  }

  /** Resolves with the names of the wanted pods that do not run yet. */
  async settle(): Promise<string[]> {
    const { client } = this.tenant;
    const call = { timeoutMs: 5000 };
    const [pods, services] = await Promise.all([
      client.list(Pods, { namespace, ...call }),
      client.list(Services, { namespace, ...call }),
    ]);
    for (const name of ["anchor", ...SLOTS]) {
      const metadata = { namespace, name };
      const [pod, service] = [pods, services].map((all) => all.find((each) => each.metadata.name === name));
      if (this.wanted.has(name)) {
        if (!pod) this.kept.set((await client.create(Pods, podNamed(name), call)).metadata.uid ?? "", name);
        if (!service)
          await client.create(Services, { metadata, spec: { type: "LoadBalancer", ports: [{ port: 80 }] } }, call);
        continue;
      }
      this.kept.delete(pod?.metadata.uid ?? "");
      if (pod && !isDeleting(pod)) await client.delete(Pods, metadata, call);
      if (service && !isDeleting(service)) await client.delete(Services, metadata, call);
    }
    const running = pods.filter((pod) => pod.status?.phase === "Running" && !isDeleting(pod));
    return [...this.wanted].filter((name) => !running.some(({ metadata }) => metadata.name === name));
  }
}

function podNamed(name: string): Pod {
  const containers = [{ name: "app", image: BUSYBOX_IMAGE, resources: { requests: { cpu: "900m" } } }];
  return {
    metadata: { namespace, name, annotations: { "karpenter.sh/do-not-disrupt": "true" } },
    spec: { containers, terminationGracePeriodSeconds: 0 },
  };
}
