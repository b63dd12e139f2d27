import type { Cluster, LoadGenerator } from "@nodeyard/lab";
import { isDeleting, NodeClaims, Pods } from "@nodeyard/types";

/** The nodes that a tenant's administrator has asked, by deleting a CRD, to be drained. */
export class ExpectedDrains {
  private readonly tenants = new Set<Cluster>();
  private readonly nodes = new Set<string>();

  /** `poweredOn` names the machines that are on. */
  constructor(private readonly poweredOn: Set<string>) {}

  /** Covers the tenant's machines until `work` ends, and from then on those that it had. */
  async during(tenant: Cluster, work: () => Promise<unknown>): Promise<void> {
    this.tenants.add(tenant);
    await work();
    for (const name of this.poweredOn) if (name.startsWith(`${tenant.name}-`)) this.nodes.add(name);
    this.tenants.delete(tenant);
  }

  has(tenant: Cluster, node = ""): boolean {
    return this.tenants.has(tenant) || this.nodes.has(node);
  }

  /** Deletes the pods that hold such a drain up, as their owner would. A machine that went too soon still loses its pod. */
  movePods(generator: LoadGenerator): Promise<void> {
    const { tenant, expectedPods } = generator;
    return generator.whilePaused(async () => {
      if (
        !this.tenants.has(tenant) &&
        ![...this.poweredOn].some((name) => name.startsWith(tenant.name) && this.nodes.has(name))
      )
        return;
      const call = { timeoutMs: 5000 };
      const [pods, claims] = await Promise.all([tenant.client.list(Pods, call), tenant.client.list(NodeClaims, call)]);
      for (const { metadata, spec: { nodeName = "" } = {} } of pods) {
        const claim = claims.find(({ status }) => status?.nodeName === nodeName);
        if (!this.poweredOn.has(nodeName) || !this.has(tenant, nodeName) || (claim && !isDeleting(claim))) continue;
        expectedPods.delete(metadata.uid!);
        await tenant.client.delete(Pods, metadata, call);
      }
    });
  }
}
