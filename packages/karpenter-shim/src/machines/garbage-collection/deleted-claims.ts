import type { Client, Ledger, Log } from "@nodeyard/kube";
import { isConditionTrue, isDeleting, MachineClaims, NodeClaims, Nodes, type ObjectRef } from "@nodeyard/types";
import type { NodeClaimLister, NodeLister } from "../../informers.ts";
import type { ProvisionerTrigger } from "../../workarounds/provisioner-trigger.ts";
import { deleteDependents } from "../dependents.ts";

interface Dependencies {
  host: Client;
  tenant: Client;
  nodeClaims: NodeClaimLister;
  nodes: NodeLister;
  ledger: Pick<Ledger, "release">;
  provisioner: Pick<ProvisionerTrigger, "wake">;
  log: Log;
}

/** Deletes what is left of a machine whose claim has gone: its NodeClaim, its Node and its dependents. */
export class DeletedClaimCollector {
  /** The claims that this process has seen exist. */
  private readonly seen = new Set<string>();

  constructor(private readonly deps: Dependencies) {}

  markSeen(claimName: string): void {
    this.seen.add(claimName);
  }

  /** For a claim that the cache lacks. */
  async collect(claim: ObjectRef, isReserved: boolean): Promise<void> {
    if (this.isAwaitingRestore(claim.name)) return;
    // A ledger entry shows that the claim was created here, and a claim goes only after its machine.
    if (isReserved) await this.deleteLeftovers(claim);
    else await this.deleteStaleNodeClaims(claim);
    this.seen.delete(claim.name);
  }

  /** A backup tool may restore the ledger before the claims. A Ready node shows that its machine has not gone. */
  private isAwaitingRestore(name: string): boolean {
    const { nodes, nodeClaims } = this.deps;
    return (
      !this.seen.has(name) &&
      nodes.byIndex("claim", name).some((node) => isConditionTrue(node, "Ready")) &&
      nodeClaims.byIndex("claim", name).some((nodeClaim) => !isDeleting(nodeClaim))
    );
  }

  private async deleteLeftovers(claim: ObjectRef): Promise<void> {
    const { host, tenant, nodeClaims, nodes, provisioner, log } = this.deps;
    if (await host.get(MachineClaims, claim)) return;
    for (const nodeClaim of nodeClaims.byIndex("claim", claim.name)) {
      if (!isDeleting(nodeClaim)) await tenant.delete(NodeClaims, nodeClaim.metadata);
    }
    for (const node of nodes.byIndex("claim", claim.name)) await tenant.delete(Nodes, node.metadata);
    await deleteDependents(this.deps, claim);
    provisioner.wake();
    log.info({ claim: claim.name }, "machine gone");
  }

  /**
   * A restore of the tenant can bring back the NodeClaim of a machine that never joined and has gone. Karpenter collects only
   * registered ones, so its pods would wait a quarter of an hour. With no Node, deleting it costs no pod.
   */
  private async deleteStaleNodeClaims(claim: ObjectRef): Promise<void> {
    const { host, tenant, nodeClaims, nodes, provisioner, log } = this.deps;
    const stale = nodeClaims
      .byIndex("claim", claim.name)
      .filter((each) => !isDeleting(each) && !isConditionTrue(each, "Registered"));
    if (stale.length === 0 || nodes.byIndex("claim", claim.name).length > 0) return;
    if (await host.get(MachineClaims, claim)) return;
    // Only the version that was checked: a node may be registering at this moment.
    for (const { metadata } of stale)
      await tenant.delete(NodeClaims, metadata, { resourceVersion: metadata.resourceVersion });
    provisioner.wake();
    log.info({ claim: claim.name }, "deleted a NodeClaim whose machine has gone");
  }
}
