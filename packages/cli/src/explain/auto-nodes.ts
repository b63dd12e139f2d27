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
import { reportsIn } from "../status/overview.ts";
import { judgePool } from "./pools.ts";
import { type Trail, type Verdict, verdictFrom } from "./trail.ts";

/** `events` are the pod's. Karpenter says in them which machine it has in mind. */
export async function followKarpenter(
  trail: Trail,
  spec: PodSpec,
  events: Event[],
  nodePools: NodePool[],
): Promise<Verdict> {
  for (const { reason, message = "" } of events) {
    const name = reason === "Nominated" ? /nodeclaim\/([a-z0-9.-]+)/.exec(message)?.[1] : undefined;
    const nodeClaim = name && (await trail.tenant.get(NodeClaims, { name }));
    if (nodeClaim && !isDeleting(nodeClaim)) return followClaim(trail, nodeClaim);
  }
  const verdict = await followPools(trail, spec, nodePools);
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

async function followPools(trail: Trail, spec: PodSpec, nodePools: NodePool[]): Promise<Verdict | undefined> {
  const { host, tenant } = trail;
  const [classes, system, configMaps, providers] = await Promise.all([
    listIfServed(tenant, MachineClasses),
    tenant.get(Namespaces, { name: "kube-system" }),
    host.list(ConfigMaps, { labelSelector: POOL_REPORTS_LABEL }),
    listIfServed(host, NodeProviders),
  ]);
  const reports = reportsIn(configMaps).filter(({ cluster }) => cluster === system?.metadata.uid);
  const outcomes = nodePools.map((nodePool) => {
    const className = nodePool.spec.template.spec.nodeClassRef.name;
    const machineClass = classes.find(({ metadata }) => metadata.name === className);
    const report = reports.find(({ name }) => name === className);
    const provider = providers.find(
      ({ metadata }) => metadata.name === (report?.provider ?? machineClass?.spec.providerRef),
    );
    return { name: nodePool.metadata.name, ...judgePool(spec, { nodePool, machineClass, report, provider }) };
  });
  const best = outcomes.sort((a, b) => a.passed - b.passed).pop();
  for (const { name, verdict } of outcomes)
    trail.note("pool", name, verdict ? `is no choice: ${verdict.reason}` : "could take it");
  if (best) trail.note("pool", best.name, best.passed >= 3 ? "suits it" : "comes nearest");
  trail.steps.push(...(best?.steps ?? []));
  return best?.verdict;
}

async function followClaim(trail: Trail, nodeClaim: NodeClaim): Promise<Verdict> {
  const { name, uid } = nodeClaim.metadata;
  trail.note("pool", nodeClaim.spec.nodeClassRef.name, `has claimed a node for it, as the NodeClaim ${name}`);
  const claims = await listIfServed(trail.host, MachineClaims);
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
  noteMachine(trail, claim);
  if (!claim.status)
    return {
      reason: "NoProvider",
      cause: "No provider has answered the claim.",
      mend: "Check that its provider runs, and see its log.",
    };
  if (!isConditionTrue(claim, "Ready"))
    return verdictFrom(claim.status, "Wait. The claim is given up after the pool's joinTimeout.");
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

function noteMachine(trail: Trail, { metadata, spec, status }: MachineClaim): void {
  trail.note("type", spec.typeRef, `of the provider ${spec.providerRef} was chosen`);
  trail.note("claim", toKey(metadata), `is ${status?.phase ?? "Pending"}`);
  const { namespace, name } = status?.location ?? {};
  const isVm = metadata.finalizers?.some((finalizer) => /\/(kubevirt|harvester)-/.test(finalizer));
  if (isVm && name) trail.note("VM", toKey({ namespace, name }), `is in the state ${status?.reason}`);
}
