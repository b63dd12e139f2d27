import { KeyedLock } from "@nodeyard/kube";
import { isConditionTrue, isDeleting, NodeClaims, type Pod, Pods, Services } from "@nodeyard/types";
import type { Cluster } from "../clusters/cluster.ts";
import { BUSYBOX_IMAGE } from "../tools/image.ts";

/** Repeatable numbers from 0 up to 1: the minimal standard generator. */
export function createRandom(seed: number): () => number {
  let state = (Math.abs(seed) % 2_147_483_646) + 1;
  return () => (state = (state * 48_271) % 2_147_483_647) / 2_147_483_647;
}

const namespace = "default";

/** `pods`: three small ones, which mostly fit where they are. `machines`: two that each take a machine, which is given back at once. */
export type LoadMode = "pods" | "machines";

/**
 * Pods that come and go in one tenant, each with a Service. No controller owns them and Karpenter
 * may not evict them, so a desired one that goes was lost. One, `anchor`, stays throughout.
 */
export class LoadGenerator {
  readonly desired = new Set(["anchor"]);
  /** The UIDs of the pods that were made here, and that nobody has been asked to delete. */
  readonly expectedPods = new Map<string, string>();
  changes = 0;
  private readonly used = new Set<string>();
  private readonly slots: string[];
  private readonly lock = new KeyedLock();

  constructor(
    readonly tenant: Cluster,
    private readonly random: () => number,
    private readonly mode: LoadMode = "pods",
  ) {
    this.slots = ["p0", "p1", ...(mode === "pods" ? ["p2"] : [])];
  }

  /** Never rejects: what the API server misses now is caught up by a later `reconcile`. */
  async step(): Promise<void> {
    const name = this.slots[Math.floor(this.random() * this.slots.length)] ?? "";
    if (!this.desired.delete(name)) this.desired.add(name);
    this.changes++;
    await this.reconcile().catch(() => undefined);
  }

  /** Resolves with the names of the desired pods that do not run yet. */
  reconcile(): Promise<string[]> {
    return this.whilePaused(() => this.applyDesired());
  }

  /** No pod is made or deleted here while `work` runs. */
  whilePaused<T>(work: () => Promise<T>): Promise<T> {
    return this.lock.hold("pods", work);
  }

  private async applyDesired(): Promise<string[]> {
    const { client } = this.tenant;
    const call = { timeoutMs: 5000 };
    const [pods, services] = await Promise.all([
      client.list(Pods, { namespace, ...call }),
      client.list(Services, { namespace, ...call }),
    ]);
    for (const name of ["anchor", ...this.slots]) {
      const metadata = { namespace, name };
      const [pod, service] = [pods, services].map((all) => all.find((each) => each.metadata.name === name));
      if (this.desired.has(name)) {
        if (!pod)
          this.expectedPods.set(
            (await client.create(Pods, buildPod(name, this.mode === "pods" ? "900m" : "1500m"), call)).metadata.uid ??
              "",
            name,
          );
        if (!service)
          await client.create(Services, { metadata, spec: { type: "LoadBalancer", ports: [{ port: 80 }] } }, call);
        continue;
      }
      this.expectedPods.delete(pod?.metadata.uid ?? "");
      if (pod && !isDeleting(pod)) await client.delete(Pods, metadata, call);
      if (service && !isDeleting(service)) await client.delete(Services, metadata, call);
    }
    const running = pods.filter((pod) => pod.status?.phase === "Running" && !isDeleting(pod));
    const waiting = [...this.desired].filter((name) => !running.some(({ metadata }) => metadata.name === name));
    if (this.mode === "machines") await this.deleteIdleNodeClaims(pods, waiting);
    return waiting;
  }

  /** Has one working machine drained and removed, though never the anchor's. */
  async deleteNodeClaim(): Promise<void> {
    const { client } = this.tenant;
    const anchorNode = (await client.get(Pods, { namespace, name: "anchor" }))?.spec?.nodeName;
    const claim = (await client.list(NodeClaims)).find(
      (each) => isConditionTrue(each, "Initialized") && !isDeleting(each) && each.status?.nodeName !== anchorNode,
    );
    if (anchorNode && claim) await client.delete(NodeClaims, claim.metadata);
  }

  /** Karpenter would wait half a minute. Only nodes that have had a pod are taken, and none while a pod could land there. */
  private async deleteIdleNodeClaims(pods: Pod[], waiting: string[]): Promise<void> {
    const { client } = this.tenant;
    const busy = pods.filter(({ metadata }) => this.desired.has(metadata.name)).map(({ spec }) => spec?.nodeName);
    for (const { spec } of pods) if (spec?.nodeName) this.used.add(spec.nodeName);
    if (waiting.length > 0) return;
    for (const { metadata, status } of await client.list(NodeClaims)) {
      const name = status?.nodeName ?? "";
      if (this.used.has(name) && !busy.includes(name)) await client.delete(NodeClaims, metadata);
    }
  }
}

function buildPod(name: string, cpu: string): Pod {
  const containers = [{ name: "app", image: BUSYBOX_IMAGE, resources: { requests: { cpu } } }];
  return {
    metadata: { namespace, name, annotations: { "karpenter.sh/do-not-disrupt": "true" } },
    spec: { containers, terminationGracePeriodSeconds: 0 },
  };
}
