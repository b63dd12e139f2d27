import {
  ClaimAnnotation,
  ConfigMaps,
  type Event,
  findCondition,
  isConditionTrue,
  isDeleting,
  isRefused,
  type MachineClaim,
  MachineClaims,
  MachineClasses,
  Namespaces,
  type NodeClaim,
  NodeClaims,
  type NodePool,
  NodeProviders,
  type PodSpec,
  POOL_REPORTS_LABEL,
  toKey,
} from "@nodeyard/types";
import { listIfServed } from "../connection.ts";
import { parsePoolReports } from "../status/overview.ts";
import { checkPool } from "./pools.ts";
import { diagnoseStatus, type Diagnosis, type Trace } from "./trace.ts";

/** `events` are the pod's. Karpenter says in them which machine it has in mind. */
export async function diagnoseAutoNodes(
  trace: Trace,
  spec: PodSpec,
  events: Event[],
  nodePools: NodePool[],
): Promise<Diagnosis> {
  for (const { reason, message = "" } of events) {
    const name = reason === "Nominated" ? /nodeclaim\/([a-z0-9.-]+)/.exec(message)?.[1] : undefined;
    const nodeClaim = name && (await trace.tenant.get(NodeClaims, { name }));
    if (nodeClaim && !isDeleting(nodeClaim)) return diagnoseNodeClaim(trace, nodeClaim);
  }
  const verdict = await diagnosePools(trace, spec, nodePools);
  if (verdict) return verdict;
  const refusal = events.find(
    ({ reason, source }) => reason === "FailedScheduling" && source?.component === "karpenter",
  );
  return refusal
    ? {
        reason: "KarpenterRefuses",
        cause: `Karpenter says: ${refusal.message}`,
        mend: "Loosen that demand of the pod. DaemonSets take room on each node too.",
      }
    : {
        reason: "NotYetClaimed",
        cause: "Karpenter has not claimed a machine yet.",
        mend: "It looks every 10 s. If this lasts, see karpenter-shim's log.",
      };
}

async function diagnosePools(trace: Trace, spec: PodSpec, nodePools: NodePool[]): Promise<Diagnosis | undefined> {
  const { host, tenant } = trace;
  const [classes, system, configMaps, providers] = await Promise.all([
    listIfServed(tenant, MachineClasses),
    tenant.get(Namespaces, { name: "kube-system" }),
    host.list(ConfigMaps, { labelSelector: POOL_REPORTS_LABEL }),
    listIfServed(host, NodeProviders),
  ]);
  const reports = parsePoolReports(configMaps).filter(({ cluster }) => cluster === system?.metadata.uid);
  const outcomes = nodePools.map((nodePool) => {
    const className = nodePool.spec.template.spec.nodeClassRef.name;
    const machineClass = classes.find(({ metadata }) => metadata.name === className);
    const report = reports.find(({ name }) => name === className);
    const provider = providers.find(
      ({ metadata }) => metadata.name === (report?.provider ?? machineClass?.spec.providerRef),
    );
    return { name: nodePool.metadata.name, ...checkPool(spec, { nodePool, machineClass, report, provider }) };
  });
  const best = outcomes.sort((a, b) => a.passed - b.passed).pop();
  for (const { name, verdict } of outcomes)
    trace.addStep("pool", name, verdict ? `is no choice: ${verdict.reason}` : "could take it");
  if (best) trace.addStep("pool", best.name, best.passed >= 3 ? "suits it" : "comes nearest");
  trace.steps.push(...(best?.steps ?? []));
  return best?.verdict;
}

async function diagnoseNodeClaim(trace: Trace, nodeClaim: NodeClaim): Promise<Diagnosis> {
  const { name, uid } = nodeClaim.metadata;
  trace.addStep("pool", nodeClaim.spec.nodeClassRef.name, `has claimed a node for it, as the NodeClaim ${name}`);
  const claims = await listIfServed(trace.host, MachineClaims);
  const claim = claims.find(
    (each) => each.metadata.annotations?.[ClaimAnnotation.nodeClaimUid] === uid && !isRefused(each),
  );
  if (!claim) {
    const cause = findCondition(nodeClaim, "Launched")?.message ?? "";
    return {
      reason: "NoClaim",
      cause: `The host has no MachineClaim for it. ${cause}`.trim(),
      mend: "Check that --kubeconfig names the host, and see karpenter-shim's log.",
    };
  }
  traceMachine(trace, claim);
  if (!claim.status)
    return {
      reason: "NoProvider",
      cause: "No provider has answered the claim.",
      mend: "Check that its provider runs, and see its log.",
    };
  if (!isConditionTrue(claim, "Ready"))
    return diagnoseStatus(claim.status, "Wait. The claim is given up after the pool's joinTimeout.");
  if (!isConditionTrue(nodeClaim, "Registered")) {
    const mend =
      "A join takes minutes. If it lasts, see cloud-init's output on the machine, and check that it reaches the tenant's API server.";
    return { reason: "NotJoined", cause: "The machine runs, and has not joined yet.", mend };
  }
  const initialized = findCondition(nodeClaim, "Initialized");
  return initialized?.status === "True"
    ? {
        reason: "NodeReady",
        cause: `Its node ${nodeClaim.status?.nodeName} is ready, and the scheduler has not placed it yet.`,
        mend: "Wait a moment, and ask again.",
      }
    : {
        reason: "NodeNotReady",
        cause: `Its node has joined, and is not ready: ${initialized?.message}`,
        mend: "Check the tenant's CNI, cloud controller and device plugins on that node.",
      };
}

function traceMachine(trace: Trace, { metadata, spec, status }: MachineClaim): void {
  trace.addStep("type", spec.typeRef, `of the provider ${spec.providerRef} was chosen`);
  trace.addStep("claim", toKey(metadata), `is ${status?.phase ?? "Pending"}`);
  const { namespace, name } = status?.location ?? {};
  const isVm = metadata.finalizers?.some((finalizer) => /\/(kubevirt|harvester)-/.test(finalizer));
  if (isVm && name) trace.addStep("VM", toKey({ namespace, name }), `is in the state ${status?.reason}`);
}
