// Notes on each claim how far its node has got, and what holds up its drain. The provider makes the claim's stage of it,
// so the shim needs no permission to write a status. It takes no machine's lock, so no launch or deletion waits for it.
import { getAnnotation } from "@nodeyard/auto-nodes/pools";
import { type Client, Controller, type ControllerMetrics, type Log, type ReconcileResult } from "@nodeyard/kube";
import {
  ClaimAnnotation,
  EVACUATING,
  findCondition,
  formatTimestamp,
  getNodeStage,
  isConditionTrue,
  isDeleting,
  isStarting,
  type MachineClaim,
  MachineClaims,
  type Node,
  type NodeClaim,
  type NodeStage,
} from "@nodeyard/types";
import type { HostInformers, TenantInformers } from "../informers.ts";
import type { Settings } from "../settings.ts";
import { getNodeClaim, getNodeKey } from "./claim.ts";
import { fetchDrainBlockers } from "./drain-blockers.ts";
import { listClaimNames } from "./keys.ts";

/** A stage that passes sooner costs no write, and a tenant that flips its nodes cannot cause more than one in this time. */
const SETTLE_MS = 2000;
const DRAIN_POLL_MS = 10_000;

interface Dependencies {
  host: Client;
  tenant: Client;
  settings: Settings;
  informers: Pick<HostInformers, "claims"> & Pick<TenantInformers, "nodeClaims" | "nodes">;
  log: Log;
  metrics: ControllerMetrics;
}

/** The stage that was last seen, since when, and when its drain is next read. */
interface SeenStage {
  stage?: NodeStage;
  at: number;
  nextReadAt: number;
}

export class NodeStageController {
  /** By claim name. */
  private readonly seen = new Map<string, SeenStage>();

  constructor(private readonly deps: Dependencies) {}

  run(signal: AbortSignal): Promise<void> {
    const { settings, informers, log, metrics } = this.deps;
    const { claims, nodeClaims, nodes } = informers;
    return new Controller({ name: "node-stages", log, metrics, reconcile: (name) => this.reconcile(name, signal) })
      .watch(claims, (claim) => [claim.metadata.name])
      .watch(nodeClaims, (nodeClaim) => listClaimNames(nodeClaim, claims, settings))
      .watch(nodes, (node) => [getNodeKey(node, settings)])
      .run(signal);
  }

  private async reconcile(name: string, signal: AbortSignal): Promise<ReconcileResult> {
    const { settings, informers } = this.deps;
    const claim = informers.claims.get(`${settings.claimNamespace}/${name}`);
    if (!claim) return void this.seen.delete(name);
    const [node] = informers.nodes.byIndex("claim", name);
    const stage = selectNodeStage(claim, getNodeClaim(informers.nodeClaims, claim), node);
    const last = this.seen.get(name);
    const seen = last && last.stage === stage ? last : { stage, at: performance.now(), nextReadAt: 0 };
    this.seen.set(name, seen);

    const isDrainOver =
      !node || stage !== "Draining" || (isDeleting(claim) && getAnnotation(claim, "skipDrain") === "true");
    if (isDrainOver && getAnnotation(claim, "drainBlockers"))
      await this.annotate(claim, { drainBlockers: null }, signal);
    if (!stage || (stage === "Draining" && isDrainOver)) return undefined;

    if (stage !== getNodeStage(claim)) {
      const isFirstReady = stage === "Ready" && isStarting(claim);
      const afterMs = isFirstReady ? 0 : seen.at + SETTLE_MS - performance.now();
      if (afterMs > 0) return { afterMs };
      const nodeStageSince = findStageStart(claim, stage, node, Date.now() - (performance.now() - seen.at));
      await this.annotate(claim, { nodeStage: stage, nodeStageSince }, signal);
    }
    return isDrainOver ? undefined : this.noteBlockers(claim, node, seen, signal);
  }

  private async noteBlockers(
    claim: MachineClaim,
    node: Node,
    seen: SeenStage,
    signal: AbortSignal,
  ): Promise<ReconcileResult> {
    if (performance.now() >= seen.nextReadAt) {
      const blockers = await fetchDrainBlockers(this.deps.tenant, node, signal);
      const text = blockers.length > 0 ? JSON.stringify(blockers) : undefined;
      if (text !== getAnnotation(claim, "drainBlockers"))
        await this.annotate(claim, { drainBlockers: text ?? null }, signal);
      seen.nextReadAt = performance.now() + DRAIN_POLL_MS;
    }
    return { afterMs: seen.nextReadAt - performance.now() };
  }

  private async annotate(
    { metadata }: MachineClaim,
    values: Partial<Record<keyof typeof ClaimAnnotation, string | null>>,
    signal: AbortSignal,
  ): Promise<void> {
    const entries = Object.entries(values).map(([key, value]) => [ClaimAnnotation[key as keyof typeof values], value]);
    const annotations = Object.fromEntries(entries) as Record<string, string | null>;
    await this.deps.host.patch(MachineClaims, metadata, { metadata: { uid: metadata.uid, annotations } }, { signal });
  }
}

/** Ready only once Karpenter has initialized the node, since a start-up taint or a missing device keeps pods off it. */
export function selectNodeStage(
  claim: MachineClaim,
  named: NodeClaim | undefined,
  node: Node | undefined,
): NodeStage | undefined {
  const last = getNodeStage(claim);
  const wasReady = last === "Ready" || last === "NotReady";
  const nodeClaim = named?.metadata.uid === getAnnotation(claim, "nodeClaimUid") ? named : undefined;
  const isLeaving = [claim, nodeClaim, node].some((each) => each && isDeleting(each));
  if (isLeaving || isConditionTrue(claim, EVACUATING)) return node || last ? "Draining" : undefined;
  if (!node) return wasReady ? "NotReady" : last;
  if (!wasReady && !(nodeClaim && isConditionTrue(nodeClaim, "Initialized"))) return "Joined";
  return isConditionTrue(node, "Ready") ? "Ready" : "NotReady";
}

/**
 * For a change that no shim saw, the node's own time is nearer than when it was first seen. The tenant writes that time, so it
 * counts only between the stage before and then.
 */
export function findStageStart(claim: MachineClaim, stage: NodeStage, node: Node | undefined, seenAt: number): string {
  const isOfNode = node && (stage === "Ready" || stage === "NotReady");
  const written = isOfNode ? findCondition(node, "Ready")?.lastTransitionTime : claim.metadata.deletionTimestamp;
  const before = getAnnotation(claim, "nodeStageSince") ?? claim.metadata.creationTimestamp;
  const start = Math.max(Date.parse(written ?? "") || seenAt, Date.parse(before ?? "") || 0);
  return formatTimestamp(new Date(Math.min(start, seenAt)));
}
