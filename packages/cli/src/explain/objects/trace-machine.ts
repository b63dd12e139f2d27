// Reads what there is to know about a node, a NodeClaim or a MachineClaim. The other files here decide.
import { UsageError } from "@nodeyard/config";
import type { Client } from "@nodeyard/kube";
import {
  findDrainBlockers,
  getNativeClaimName,
  getNodeyardId,
  isConditionTrue,
  type MachineClaim,
  MachineClaims,
  MachineClasses,
  type Node,
  NODE_POOL_LABEL,
  NodeClaims,
  NodePools,
  Nodes,
  type ObjectRef,
  parseProviderId,
  PodDisruptionBudgets,
  Pods,
  toKey,
} from "@nodeyard/types";
import { listIfServed } from "../../connection.ts";
import {
  fetchHostState,
  findPoolOutage,
  findProviderOutage,
  findShimOutage,
  type HostState,
  type Outage,
} from "../../outages.ts";
import { type Explanation, prependSteps, type Step } from "../diagnosis.ts";
import { MissingObjectError } from "../missing.ts";
import { explainNodeClaim } from "../node-claim.ts";
import { listEvents, sortNewestFirst } from "../events.ts";
import type { Clusters } from "../trace.ts";
import { buildMachineSteps, diagnoseClaim, diagnoseOutage } from "./machine.ts";
import { diagnoseSharedNode, diagnoseUnmanagedNode, isSharedNode, listEvacuatingClaims } from "./other-node.ts";
import { diagnoseOwnNode, type OwnNode } from "./own-node.ts";

/** Without a namespace, it looks in all. */
export async function traceClaim(
  host: Client,
  { namespace, name }: ObjectRef,
): Promise<{ ref: ObjectRef; explanation: Explanation }> {
  const claims = await listIfServed(host, MachineClaims, { namespace, fieldSelector: `metadata.name=${name}` });
  const [claim, ...others] = claims;
  if (!claim)
    throw new UsageError(
      `The host has no MachineClaim ${toKey({ namespace, name })}. \`nodeyard status\` lists them, and \`nodeyard logs ${name}\` shows the output of one that has failed and is gone.`,
    );
  if (others.length > 0)
    throw new UsageError(`There are the claims ${claims.map(({ metadata }) => toKey(metadata)).join(", ")}. Name one.`);
  return { ref: claim.metadata, explanation: explainClaim(claim, await fetchHostState(host)) };
}

export async function traceNodeClaim(clusters: Clusters, { name }: ObjectRef): Promise<Explanation> {
  const { host, tenant } = clusters;
  const [nodeClaim] = await listIfServed(tenant, NodeClaims, { fieldSelector: `metadata.name=${name}` });
  if (!nodeClaim) throw new MissingObjectError("NodeClaim", { name });
  const node = nodeClaim.status?.nodeName && (await tenant.get(Nodes, { name: nodeClaim.status.nodeName }));
  if (node) return explainNode(clusters, node);
  const ref = parseProviderId(getNodeyardId(nodeClaim) ?? "");
  const claim = ref && (await host.get(MachineClaims, ref));
  if (claim) return explainClaim(claim, await fetchHostState(host));
  return explainNodeClaim(nodeClaim, await listIfServed(host, MachineClaims));
}

export async function traceNode(clusters: Clusters, { name }: ObjectRef): Promise<Explanation> {
  const node = await clusters.tenant.get(Nodes, { name });
  if (!node) throw new MissingObjectError("node", { name });
  return explainNode(clusters, node);
}

async function explainNode(clusters: Clusters, node: Node): Promise<Explanation> {
  const { host, tenant } = clusters;
  const { name } = node.metadata;
  const state = [isConditionTrue(node, "Ready") ? "Ready" : "not Ready", node.spec?.unschedulable && "cordoned"];
  const steps = [{ kind: "node", name, finding: `is ${state.filter(Boolean).join(" and ")}` }];
  const pods = await tenant.list(Pods, { fieldSelector: `spec.nodeName=${name}` });
  if (isSharedNode(node)) return { steps, ...diagnoseSharedNode(node, pods) };

  const [hostState, budgets] = await Promise.all([fetchHostState(host), tenant.list(PodDisruptionBudgets)]);
  const blockers = findDrainBlockers(pods, budgets, hostState.nowMs);
  const ref = parseProviderId(getNodeyardId(node) ?? "");
  if (ref) return prependSteps(steps, await traceOwnNode(clusters, ref, { node, pods, blockers }, hostState));

  const claims = await listIfServed(host, MachineClaims);
  // A Node with a native ID names its claim only once Karpenter has registered it.
  const joining = claims.find(
    ({ metadata, spec }) => spec.nativeProviderID && metadata.name === getNativeClaimName(node),
  );
  if (joining) return prependSteps(steps, explainClaim(joining, hostState));

  const evacuating = listEvacuatingClaims(pods, claims);
  const explanations = evacuating.map((claim) => explainClaim(claim, hostState));
  const held = explanations.find(({ reason }) => reason !== "Removing") ?? explanations[0];
  if (!held) return { steps, ...diagnoseUnmanagedNode(node, blockers) };
  const waits = evacuating.map(({ metadata, spec }): Step => ({
    kind: "machine",
    name: toKey(metadata),
    finding: `of the tenant ${spec.tenant} runs here, and the host's drain waits for it`,
  }));
  return prependSteps([...steps, ...waits], held);
}

async function traceOwnNode(
  { host, tenant }: Clusters,
  ref: ObjectRef,
  known: Pick<OwnNode, "node" | "pods" | "blockers">,
  hostState: HostState,
): Promise<Explanation> {
  const { node } = known;
  const poolName = node.metadata.labels?.[NODE_POOL_LABEL] ?? "";
  const [claim, nodeClaims, nodePools, classes] = await Promise.all([
    host.get(MachineClaims, ref),
    listIfServed(tenant, NodeClaims, poolName ? { labelSelector: `${NODE_POOL_LABEL}=${poolName}` } : {}),
    listIfServed(tenant, NodePools),
    listIfServed(tenant, MachineClasses),
  ]);
  if (!claim) return explainMissingClaim(ref, hostState);
  const nodeClaim = nodeClaims.find((each) => getNodeyardId(each) === getNodeyardId(node));
  const nodePool = nodePools.find(({ metadata }) => metadata.name === poolName);
  const machineClass = classes.find(({ metadata }) => metadata.name === claim.spec.pool);
  const lists = [node, nodeClaim, nodePool].flatMap((object) => (object ? listEvents(tenant, object) : []));
  const events = sortNewestFirst((await Promise.all(lists)).flat());
  const outage = findClaimOutage(claim, hostState);
  const state = { ...known, claim, nodeClaim, nodePool, machineClass, events, outage, nowMs: hostState.nowMs };
  return { steps: buildMachineSteps(claim), ...diagnoseOwnNode(state) };
}

function explainMissingClaim(ref: ObjectRef, { pools, nowMs }: HostState): Explanation {
  const shim = pools.find(({ claimNamespace }) => claimNamespace === ref.namespace)?.shim;
  const outage = shim && findShimOutage(shim, nowMs);
  if (outage) return { steps: [], ...diagnoseOutage(outage) };
  const fix = "Check that --kubeconfig names the host. If it does, the shim deletes the Node once it is not Ready.";
  return { steps: [], reason: "NoClaim", cause: `The host has no MachineClaim ${toKey(ref)}.`, fix };
}

function explainClaim(claim: MachineClaim, hostState: HostState): Explanation {
  return { steps: buildMachineSteps(claim), ...diagnoseClaim(claim, findClaimOutage(claim, hostState)) };
}

/** A removed pool has no report, and its machines still need the shim and their own provider. */
function findClaimOutage({ metadata, spec }: MachineClaim, hostState: HostState): Outage | undefined {
  const { pools, providers, nowMs } = hostState;
  const pool = pools.find(
    ({ tenant, claimNamespace }) => tenant === spec.tenant && claimNamespace === metadata.namespace,
  );
  if (pool) return findPoolOutage({ ...pool, provider: spec.providerRef }, hostState);
  const provider = providers.find(({ metadata: { name } }) => name === spec.providerRef);
  return provider && findProviderOutage(provider, nowMs);
}
