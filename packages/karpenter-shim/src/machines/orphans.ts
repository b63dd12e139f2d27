// Machines that Karpenter has no NodeClaim for, as after a restore of the tenant's etcd or a stripped finalizer.
import { clusterIdOf, type Outcome } from "@nodeyard/kube";
import {
  GROUP,
  isDeleting,
  type MachineClaim,
  MachineClasses,
  type Node,
  NodeClaims,
  Nodes,
  providerIdOf,
} from "@nodeyard/types";
import type { Context } from "../context.ts";
import { annotationOf } from "./claim.ts";
import { deleteAfterDrain, deleteDrained, drainTimeoutOf } from "./drain.ts";
import { verdictOn } from "./verdict.ts";

/** Karpenter drains a deleted Node that has these two, also one without a NodeClaim. */
const TERMINATION_FINALIZER = "karpenter.sh/termination";
const CLASS_LABEL = `${GROUP}/${MachineClasses.kind.toLowerCase()}`;

/** A kubelet whose Node and pods the tenant has lost stops those pods by itself, each within its grace period. */
const POD_SHUTDOWN_MS = 45_000;

export class Orphans {
  /** By claim name: when the machine may go, once it has no Node. */
  private readonly emptyAt = new Map<string, number>();

  constructor(private readonly context: Context) {}

  forget(name: string): void {
    this.emptyAt.delete(name);
  }

  /** A cache may be behind, and a kubeconfig may point at the wrong cluster. Neither may cost a machine. */
  async collect(claim: MachineClaim): Promise<Outcome> {
    const { context } = this;
    const { tenant, settings, log } = context;
    const { name } = claim.metadata;
    const nodeClaim = annotationOf(claim, "nodeClaim");
    if (!nodeClaim || (isDeleting(claim) && annotationOf(claim, "skipDrain") === "true")) return undefined;
    if (verdictOn(claim, await tenant.get(NodeClaims, { name: nodeClaim })) !== "orphaned") return undefined;
    if ((await clusterIdOf(tenant)) !== annotationOf(claim, "cluster")) {
      log.warn({ claim: name }, "keeping a machine that was claimed for another cluster");
      return undefined;
    }
    if (!isDeleting(claim)) log.info({ claim: name }, "deleting a machine that Karpenter has no claim for");

    const nodes = await this.findNodes(claim);
    const hasHadNode = annotationOf(claim, "drainTimeout") !== undefined && claim.status?.phase !== "Failed";
    // A Node that goes after it was seen here has been drained.
    const emptyAt = nodes.length > 0 || !hasHadNode ? 0 : (this.emptyAt.get(name) ?? Date.now() + POD_SHUTDOWN_MS);
    this.emptyAt.set(name, emptyAt);
    const leftMs = emptyAt - Date.now();
    if (nodes.length === 0 && leftMs <= 0) {
      await deleteDrained(context, claim);
      return undefined;
    }
    await deleteAfterDrain(context, claim, drainTimeoutOf(settings.drain.timeout, settings.pools.get(claim.spec.pool)));
    for (const node of nodes) await this.drain(node, claim);
    return leftMs > 0 ? { afterMs: leftMs } : undefined;
  }

  private async findNodes(claim: MachineClaim): Promise<Node[]> {
    const { tenant, nodes } = this.context;
    const cached = nodes.lookUp("claim", claim.metadata.name);
    const names = new Set([claim, ...cached].map(({ metadata }) => metadata.name));
    const live = await Promise.all([...names].map((name) => tenant.get(Nodes, { name })));
    return live.flatMap((node) => (node?.spec?.providerID === providerIdOf(claim.metadata) ? node : []));
  }

  private async drain(node: Node, claim: MachineClaim): Promise<void> {
    const { tenant } = this.context;
    if (isDeleting(node)) return;
    const { resourceVersion, finalizers = [] } = node.metadata;
    const metadata = {
      resourceVersion,
      labels: { [CLASS_LABEL]: claim.spec.pool },
      finalizers: [...new Set([...finalizers, TERMINATION_FINALIZER])],
    };
    await tenant.patch(Nodes, node.metadata, { metadata });
    await tenant.delete(Nodes, node.metadata);
  }
}
