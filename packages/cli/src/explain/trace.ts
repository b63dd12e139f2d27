// Follows a pod through the clusters. This file does all of explain's reads, and the others decide.
import { UsageError } from "@nodeyard/config";
import type { Client } from "@nodeyard/kube";
import {
  ConfigMaps,
  type Event,
  Events,
  isDeleting,
  MachineClaims,
  MachineClasses,
  Namespaces,
  NodeClaims,
  type NodePool,
  NodePools,
  NodeProviders,
  Nodes,
  type ObjectRef,
  type Pod,
  Pods,
  type PodSpec,
  POLICY_ANNOTATION,
  POOL_REPORTS_LABEL,
  toKey,
  VClusterAnnotation,
  VClusterLabel,
} from "@nodeyard/types";
import { listIfServed } from "../connection.ts";
import { parsePoolReports } from "../pool-reports.ts";
import { type Explanation, prependSteps } from "./diagnosis.ts";
import { explainNodeClaim, listNominatedNodeClaims } from "./node-claim.ts";
import {
  buildPodStep,
  diagnoseDenial,
  diagnosePod,
  diagnoseUnschedulable,
  explainMissingPod,
  sortNewestFirst,
} from "./pod.ts";
import { buildPoolStates, explainPools } from "./pools.ts";
import { diagnoseBoundHostPod, explainPolicy } from "./shared-nodes.ts";

export interface Clusters {
  host: Client;
  /** The cluster that has the pod. It may be the host. */
  tenant: Client;
  /** Its pods run on machines of its own, so the host has no copies of them. */
  isHosted?: boolean;
}

export class MissingPodError extends UsageError {}

export async function tracePod(clusters: Clusters, ref: ObjectRef): Promise<Explanation> {
  const pod = await clusters.tenant.get(Pods, ref);
  if (!pod) return traceMissingPod(clusters.tenant, ref);
  return prependSteps([buildPodStep(pod)], diagnosePod(pod) ?? (await tracePendingPod(clusters, pod)));
}

async function traceMissingPod(tenant: Client, ref: ObjectRef): Promise<Explanation> {
  const { namespace, name } = ref;
  const events = await tenant.list(Events, { namespace, fieldSelector: "reason=FailedCreate" });
  const explanation = explainMissingPod(ref, events);
  if (explanation) return explanation;
  throw new MissingPodError(
    `There is no pod ${name} in the namespace ${namespace}. Check --namespace, and --tenant or --tenant-kubeconfig.`,
  );
}

async function tracePendingPod(clusters: Clusters, pod: Pod): Promise<Explanation> {
  const [events, hostPod] = await Promise.all([listEvents(clusters.tenant, pod), findHostPod(clusters, pod)]);
  if (hostPod) return traceHostPod(clusters, hostPod);
  const syncError = events.find(({ reason }) => reason === "SyncError");
  return syncError ? { steps: [], ...diagnoseDenial(syncError.message) } : traceScheduling(clusters, pod, events);
}

/** The copy that vCluster has written to the host. */
async function findHostPod({ host, tenant, isHosted }: Clusters, pod: Pod): Promise<Pod | undefined> {
  if (host === tenant || isHosted) return undefined;
  for await (const { items } of host.listPages(Pods, { labelSelector: VClusterLabel.managedBy })) {
    const hostPod = items.find(
      ({ metadata }) => metadata.annotations?.[VClusterAnnotation.objectUid] === pod.metadata.uid,
    );
    if (hostPod) return hostPod;
  }
  return undefined;
}

async function traceHostPod({ host, tenant }: Clusters, hostPod: Pod): Promise<Explanation> {
  const name = hostPod.spec?.nodeName;
  const finding = name ? `is on the node ${name}` : "has no node either";
  const steps = [{ kind: "host pod", name: toKey(hostPod.metadata), finding }];
  if (name) return prependSteps(steps, diagnoseBoundHostPod(hostPod, await tenant.get(Nodes, { name })));
  // The host schedules this pod, so from here on it is the tenant too.
  return prependSteps(steps, await traceScheduling({ host, tenant: host }, hostPod));
}

/** The pod's events are listed only if they are needed and not given. */
async function traceScheduling(clusters: Clusters, pod: Pod, listed?: Event[]): Promise<Explanation> {
  const nodePools = await listIfServed(clusters.tenant, NodePools);
  const policies = pod.metadata.annotations?.[POLICY_ANNOTATION];
  if (nodePools.length > 0 && pod.spec) {
    const steps = policies ? [{ kind: "policy", name: policies, finding: "confines it" }] : [];
    const events = listed ?? (await listEvents(clusters.tenant, pod));
    return prependSteps(steps, await traceAutoNodes(clusters, pod.spec, events, nodePools));
  }
  if (policies) return explainPolicy(pod, policies, await clusters.host.list(Nodes));
  const fix = "This cluster has no pool that creates nodes. Add one to karpenter-shim's values, or add a node.";
  return { steps: [], ...diagnoseUnschedulable(pod, fix) };
}

async function traceAutoNodes(
  { host, tenant }: Clusters,
  spec: PodSpec,
  events: Event[],
  nodePools: NodePool[],
): Promise<Explanation> {
  for (const name of listNominatedNodeClaims(events)) {
    const nodeClaim = await tenant.get(NodeClaims, { name });
    if (nodeClaim && !isDeleting(nodeClaim))
      return explainNodeClaim(nodeClaim, await listIfServed(host, MachineClaims));
  }
  const [machineClasses, kubeSystem, configMaps, providers] = await Promise.all([
    listIfServed(tenant, MachineClasses),
    tenant.get(Namespaces, { name: "kube-system" }),
    host.list(ConfigMaps, { labelSelector: POOL_REPORTS_LABEL }),
    listIfServed(host, NodeProviders),
  ]);
  const [clusterId, reports] = [kubeSystem?.metadata.uid, parsePoolReports(configMaps)];
  return explainPools(spec, buildPoolStates({ nodePools, machineClasses, clusterId, reports, providers }), events);
}

async function listEvents(client: Client, { metadata: { namespace, uid } }: Pod): Promise<Event[]> {
  return sortNewestFirst(await client.list(Events, { namespace, fieldSelector: `involvedObject.uid=${uid}` }));
}
