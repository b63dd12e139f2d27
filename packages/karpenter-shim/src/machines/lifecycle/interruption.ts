import { getAnnotation } from "@nodeyard/auto-nodes/pools";
import type { Client, EventRecorder, Log } from "@nodeyard/kube";
import {
  formatTimestamp,
  INTERRUPTION_ANNOTATION,
  isDeleting,
  isInterrupted,
  type MachineClaim,
  NodeClaims,
  SPOT_INTERRUPTED,
} from "@nodeyard/types";
import type { NodeLister } from "../../informers.ts";
import type { OfferingBackoffs } from "../../instance-types/backoff.ts";
import type { InstanceTypeResolver } from "../../instance-types/resolver.ts";
import type { ShimMetrics } from "../../metrics.ts";
import { annotateClaim, getOffering } from "../claim.ts";
import type { Machine, Step } from "./steps.ts";

/** Karpenter deletes each pod that is left so that its grace period ends by this time, whatever protects it. */
const TERMINATION_TIME = "karpenter.sh/nodeclaim-termination-timestamp";
const SHORT_NOTICE_CLOUDS = ["gcp", "azure"];
const SHORT_NOTICE_MS = 30_000;
const NOTICE_MS = 120_000;

interface Dependencies {
  host: Client;
  tenant: Client;
  nodes: NodeLister;
  resolver: Pick<InstanceTypeResolver, "findPoolTypes">;
  backoffs: Pick<OfferingBackoffs, "recordFailure">;
  events: Pick<EventRecorder, "record">;
  machinesTotal: Pick<ShimMetrics["machinesTotal"], "inc">;
  log: Log;
  now?: () => number;
}

/**
 * Deletes the NodeClaim of a spot machine that has had a notice, with a deadline for its drain. The tenant can forge a
 * notice, so its text is only compared, and nothing follows from it that deleting the NodeClaim would not allow.
 */
export class InterruptionStep implements Step {
  private readonly done = new Set<string>();

  constructor(private readonly deps: Dependencies) {}

  async reconcile(machine: Machine): Promise<void> {
    const { host, nodes, now = Date.now } = this.deps;
    const { claim } = machine;
    const { name } = claim.metadata;
    const cloud = nodes.byIndex("claim", name)[0]?.metadata.annotations?.[INTERRUPTION_ANNOTATION];
    if (this.done.has(name) || (cloud === undefined && !isInterrupted(claim))) return;

    const noticeMs = SHORT_NOTICE_CLOUDS.includes(cloud ?? "") ? SHORT_NOTICE_MS : NOTICE_MS;
    const deadline = getAnnotation(claim, "interruptionDeadline") ?? formatTimestamp(new Date(now() + noticeMs));
    await annotateClaim(host, claim, { interruptionDeadline: deadline });
    await this.startDrain(machine, deadline);
    this.done.add(name);
  }

  forget(claimName: string): void {
    this.done.delete(claimName);
  }

  /** Also for a node that is being drained already, which may be waiting for a PodDisruptionBudget. */
  private async startDrain({ claim, nodeClaim: cached }: Machine, deadline: string): Promise<void> {
    const { tenant, backoffs, events, machinesTotal, log } = this.deps;
    const nodeClaim = await tenant.get(NodeClaims, cached.metadata);
    if (!nodeClaim || nodeClaim.metadata.uid !== cached.metadata.uid) return;
    const { uid, annotations: present = {} } = nodeClaim.metadata;
    if (isDeleting(nodeClaim) && present[INTERRUPTION_ANNOTATION]) return;

    // Before the deletion, from which Karpenter chooses the replacement.
    if (this.hasOtherOffering(claim)) backoffs.recordFailure(getOffering(claim), SPOT_INTERRUPTED);
    const endsSooner = Date.parse(present[TERMINATION_TIME] ?? "") < Date.parse(deadline);
    // The first is for `leavingPodsClient` in the bridge.
    const annotations = { [INTERRUPTION_ANNOTATION]: "true", ...(!endsSooner && { [TERMINATION_TIME]: deadline }) };
    await tenant.patch(NodeClaims, nodeClaim.metadata, { metadata: { uid, annotations } });
    await tenant.delete(NodeClaims, nodeClaim.metadata);

    const { pool, typeRef: type } = claim.spec;
    log.info({ claim: claim.metadata.name, type, deadline }, "spot machine interrupted");
    machinesTotal.inc({ pool, outcome: "Interrupted" });
    const message = `The cloud is taking back the spot machine of type ${type}. Its node is replaced, and its pods are stopped by ${deadline}.`;
    await events.record(NodeClaims, nodeClaim, { type: "Warning", reason: SPOT_INTERRUPTED, message });
  }

  /** With nothing else to launch, a back-off would only delay the replacement. */
  private hasOtherOffering(claim: MachineClaim): boolean {
    const types = this.deps.resolver.findPoolTypes(claim.spec.pool)?.types ?? [];
    return types.some(
      ({ name, zones, available }) => available !== 0 && (name !== claim.spec.typeRef || zones.length > 1),
    );
  }
}
