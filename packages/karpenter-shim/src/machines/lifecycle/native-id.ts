import { getAnnotation } from "@nodeyard/auto-nodes/pools";
import type { Client, EventRecorder, ReconcileResult } from "@nodeyard/kube";
import {
  ClaimAnnotation,
  getNativeClaimName,
  getNativeId,
  listNodeNames,
  type MachineClaim,
  MachineClaims,
  type Node,
  NodeClaims,
  Nodes,
  parseGceName,
  PROVIDER_ID_PROBLEMS,
  type ProviderIdProblem,
} from "@nodeyard/types";
import type { ClaimLister, NodeClaimLister, NodeLister } from "../../informers.ts";
import type { Settings } from "../../settings.ts";
import { switchProviderId } from "../../workarounds/provider-id-switch.ts";
import { buildEarlyNode, isAwaitingKubelet } from "../early-node.ts";
import type { Machine, Step } from "./steps.ts";

/** What holds a duplicate ID belongs to another claim, so its going wakes nothing here. */
const DUPLICATE_POLL_MS = 2000;

interface Dependencies {
  host: Client;
  tenant: Client;
  settings: Settings;
  claims: ClaimLister;
  nodeClaims: NodeClaimLister;
  nodes: NodeLister;
  events: Pick<EventRecorder, "record">;
}

/** Gives a NodeClaim and its Node the ID that their provider has reported. Karpenter then registers the node. */
export class NativeIdStep implements Step {
  constructor(private readonly deps: Dependencies) {}

  async reconcile(machine: Machine): Promise<ReconcileResult> {
    const { tenant, settings, nodes } = this.deps;
    const { claim, nodeClaim, phase } = machine;
    const id = getNativeId(claim);
    const node = findNode(nodes, claim);
    const problem = findProviderIdProblem(this.deps, machine);
    await this.noteProblem(machine, phase === "joining" ? problem : undefined);
    if (problem || !id) return problem === "DuplicateProviderID" ? { afterMs: DUPLICATE_POLL_MS } : undefined;

    // In any phase, because a kubelet whose Node was lost registers again with no ID.
    if (node && !node.spec?.providerID)
      await tenant.patch(Nodes, node.metadata, { metadata: { uid: node.metadata.uid }, spec: { providerID: id } });
    if (phase !== "joining") return undefined;
    if (!node) await tenant.ensure(Nodes, buildEarlyNode(claim.metadata.name, id, nodeClaim, settings));
    // Not before its kubelet is there: Karpenter would register the Node, which ends the machine's token.
    else if (!isAwaitingKubelet(node) && nodeClaim.status?.providerID !== id)
      await switchProviderId(tenant, nodeClaim, id);
    return undefined;
  }

  /** The join's timeout ends the wait, and gives this as its cause. */
  private async noteProblem({ claim, nodeClaim }: Machine, problem: ProviderIdProblem | undefined): Promise<void> {
    const { host, events } = this.deps;
    if (problem === getAnnotation(claim, "providerIdProblem")) return;
    // A kubelet often registers a little before its provider knows the ID.
    if (problem && problem !== "NoProviderID") {
      const { cause, fix } = PROVIDER_ID_PROBLEMS[problem];
      await events.record(NodeClaims, nodeClaim, { type: "Warning", reason: problem, message: `${cause} ${fix}` });
    }
    const annotations = { [ClaimAnnotation.providerIdProblem]: problem ?? null };
    await host.patch(MachineClaims, claim.metadata, { metadata: { uid: claim.metadata.uid, annotations } });
  }
}

/** The index leaves out a Node that awaits its kubelet. */
function findNode(nodes: NodeLister, claim: MachineClaim): Node | undefined {
  const { name } = claim.metadata;
  const named = listNodeNames(claim).flatMap((each) => nodes.get(each) ?? []);
  return nodes.byIndex("claim", name)[0] ?? named.find((node) => getNativeClaimName(node) === name);
}

export function findProviderIdProblem(
  { claims, nodeClaims, nodes }: Pick<Dependencies, "claims" | "nodeClaims" | "nodes">,
  { claim, nodeClaim }: Pick<Machine, "claim" | "nodeClaim">,
): ProviderIdProblem | undefined {
  const { name } = claim.metadata;
  const id = getNativeId(claim);
  const node = findNode(nodes, claim);
  if (!id) return node && !isAwaitingKubelet(node) ? "NoProviderID" : undefined;
  if (node?.spec?.providerID && node.spec.providerID !== id) return "ProviderIDMismatch";
  if (nodeClaim.status?.providerID === id) return undefined;
  if (node && node.metadata.name !== (parseGceName(id) ?? name)) return "NodeNameMismatch";
  // Karpenter keys its state by ID, and deletes every Node that has a deleted NodeClaim's.
  const isTaken =
    claims.byIndex("providerId", id).some(({ metadata }) => metadata.name !== name) ||
    nodeClaims.byIndex("providerId", id).length > 0 ||
    nodes.byIndex("providerId", id).some(({ metadata }) => metadata.name !== node?.metadata.name);
  return isTaken ? "DuplicateProviderID" : undefined;
}
