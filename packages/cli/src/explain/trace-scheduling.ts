// Follows a pod that has no node through its scheduler, its volumes, the pools and the existing nodes.
import type { Client } from "@nodeyard/kube";
import {
  type Event,
  Leases,
  type Node,
  type NodePool,
  Nodes,
  isDaemonPod,
  type Pod,
  POLICY_ANNOTATION,
} from "@nodeyard/types";
import { isStale } from "../outages.ts";
import type { LabelConstraint } from "./constraints.ts";
import { type Diagnosis, type Explanation, prependSteps } from "./diagnosis.ts";
import {
  DEFAULT_SCHEDULER,
  diagnosePreemption,
  diagnoseUnknown,
  diagnoseUnmarked,
  isMarkedUnschedulable,
} from "./pod.ts";
import { PoolCheck } from "./pool-check.ts";
import { explainPools, listPoolDomains } from "./pools.ts";
import { readPools } from "./read-pools.ts";
import { checkNodes, listCandidateNodes, type NodeCheckResult, NodeCheck } from "./scheduling/node-check.ts";
import { findOutOfService } from "./scheduling/node-state.ts";
import { hasPeerTerms, type Peers } from "./scheduling/peers.ts";
import { buildAffinityConstraints } from "./scheduling/pod-affinity.ts";
import { MAX_READ_NODES, readNodePods, readPeers } from "./scheduling/read-pods.ts";
import { readVolumes } from "./scheduling/read-volumes.ts";
import { diagnoseResourceClaims, readResourceClaims } from "./scheduling/resource-claims.ts";
import { buildSpreadConstraints } from "./scheduling/topology-spread.ts";
import { buildVolumeConstraints, diagnoseProvisioning, diagnoseVolumes } from "./scheduling/volumes.ts";
import { diagnoseWithoutHost, explainPolicy } from "./shared-nodes.ts";
import type { SkippedChecks } from "./skipped-checks.ts";

interface Context {
  host: Client;
  /** The cluster whose scheduler has the pod. */
  tenant: Client;
  skipped: SkippedChecks;
  /** Absent if the user may not list them. */
  nodePools?: NodePool[];
  /** The cluster may be a vCluster, and its host was not searched. */
  mayBeCopied: boolean;
}

/** What is known of a pod that the scheduler has refused. */
interface Subject {
  pod: Pod;
  events: Event[];
  /** Absent if the user may not list them. */
  nodes?: Node[];
  peers?: Peers;
  /** Those of its volumes and its pod affinities. Topology spread differs between the scheduler and Karpenter. */
  constraints: LabelConstraint[];
}

export async function traceScheduling(context: Context, pod: Pod, events: Event[]): Promise<Diagnosis> {
  const { tenant, skipped, nodePools, mayBeCopied } = context;
  const volumes = (await skipped.attempt("volumes", readVolumes(tenant, pod))) ?? [];
  // While the scheduler waits for a volume, the pod shows nothing of it.
  const provisioning = diagnoseProvisioning(volumes);
  if (provisioning) return provisioning;
  if (!isMarkedUnschedulable(pod)) return traceUnmarked(context, pod, events);

  const nodes = await skipped.attempt("nodes", tenant.list(Nodes));
  const unseen = mayBeCopied && nodes && !nodePools?.length ? diagnoseWithoutHost(pod, nodes) : undefined;
  const early = unseen ?? diagnoseVolumes(pod, volumes) ?? diagnosePreemption(pod);
  if (early) return early;

  const peers =
    nodes && hasPeerTerms(pod) ? await skipped.attempt("other pods", readPeers(tenant, pod, nodes)) : undefined;
  const constraints = [...buildVolumeConstraints(volumes), ...(peers ? buildAffinityConstraints(pod, peers) : [])];
  const subject = { pod, events, nodes, peers, constraints };
  if (isDaemonPod(pod)) return traceDaemonPod(context, subject);
  // With pools that the user cannot see, a lack of nodes is no cause.
  if (!nodePools) return diagnoseUnknown(pod, events);
  if (nodePools.length === 0) return traceFixedNodes(context, subject);
  const policies = pod.metadata.annotations?.[POLICY_ANNOTATION];
  const steps = policies ? [{ kind: "policy", name: policies, finding: "confines it" }] : [];
  return prependSteps(steps, await traceAutoNodes(context, subject, nodePools));
}

async function traceUnmarked(context: Context, pod: Pod, events: Event[]): Promise<Diagnosis> {
  const claims = await context.skipped.attempt("resource claims", readResourceClaims(context.tenant, pod));
  return (
    (claims && diagnoseResourceClaims(pod, claims)) ??
    diagnoseUnmarked(pod, events, await hasSchedulerLease(context, pod))
  );
}

/** Most schedulers name their Lease after themselves. */
async function hasSchedulerLease({ tenant, skipped }: Context, { spec }: Pod): Promise<boolean> {
  const name = spec?.schedulerName ?? DEFAULT_SCHEDULER;
  if (name === DEFAULT_SCHEDULER) return false;
  const fieldSelector = `metadata.name=${name.replace(/[\\,=]/g, "\\$&")}`;
  const leases = (await skipped.attempt("leases", tenant.list(Leases, { fieldSelector }))) ?? [];
  if (leases.length === 0) return false;
  const nowMs = (await tenant.fetchServerTime(Leases, { fieldSelector })) ?? Date.now();
  return leases.some((lease) => !isStale(lease.spec?.renewTime, nowMs));
}

async function traceFixedNodes(context: Context, subject: Subject): Promise<Explanation> {
  const { pod, events, nodes } = subject;
  const found = (await traceNodes(context, subject))?.explanation;
  const result = found ?? { steps: [], ...diagnoseUnknown(pod, events) };
  const policies = pod.metadata.annotations?.[POLICY_ANNOTATION];
  if (policies && nodes) return explainPolicy(pod, policies, nodes, result);
  return found ? { ...found, fix: `${found.fix} This cluster has no pool that creates nodes.` } : result;
}

async function traceDaemonPod(context: Context, subject: Subject): Promise<Explanation> {
  const found = (await traceNodes(context, subject))?.explanation;
  if (!found) return { steps: [], ...diagnoseUnknown(subject.pod, subject.events) };
  const cause = `It belongs to a DaemonSet, so it can run only on its own node, and no node is added for it. ${found.cause}`;
  const fix = "Move other pods off that node, or give the DaemonSet a PriorityClass that lets it preempt them.";
  return { ...found, steps: [], cause, fix: found.reason === "Unschedulable" ? fix : found.fix };
}

/** `isWanted` spares the reads of other nodes' pods, where those nodes cannot change the answer. */
async function traceNodes(
  { tenant, skipped }: Context,
  { pod, nodes, peers, constraints: others }: Subject,
  isWanted: (node: Node) => boolean = () => true,
): Promise<NodeCheckResult | undefined> {
  if (!nodes) return undefined;
  const constraints = [...others, ...(peers ? buildSpreadConstraints(pod, peers) : [])];
  const input = { pod, nodes: nodes.filter(isWanted), constraints, namespaces: peers?.namespaces ?? [] };
  const candidates = listCandidateNodes(input);
  if (candidates.length > MAX_READ_NODES) {
    skipped.add("free capacity", `more than ${MAX_READ_NODES} nodes could take the pod`);
    return checkNodes({ ...input, pods: [] });
  }
  return checkNodes({
    ...input,
    pods: (await skipped.attempt("free capacity", readNodePods(tenant, candidates))) ?? [],
  });
}

async function traceAutoNodes(context: Context, subject: Subject, nodePools: NodePool[]): Promise<Explanation> {
  const { pod, events, peers } = subject;
  const { pools, daemonSets, nowMs } = await readPools(context, nodePools);
  const spread = peers ? buildSpreadConstraints(pod, peers, (key) => listPoolDomains(pools, key)) : [];
  const constraints = [...subject.constraints, ...spread];
  const { failed, explanation } = explainPools({ pod, events, constraints, daemonSets, nowMs }, pools);
  if (failed > PoolCheck.capacity) return explanation;

  // No pool will add a node, so an existing one may be what the pod waits for.
  const isConfined = failed <= PoolCheck.affinity;
  const result = await traceNodes(context, subject, (node) => isConfined || findOutOfService(pod, node) !== undefined);
  if (!result) return explanation;
  const isFurther = result.failed >= NodeCheck.readiness || (isConfined && result.failed > failed);
  if (!isFurther) return explanation;
  const found = result.explanation ?? diagnoseUnknown(pod, events);
  return prependSteps(explanation.steps, {
    ...found,
    cause: `${found.cause} No node is added for it: ${explanation.cause}`,
  });
}
