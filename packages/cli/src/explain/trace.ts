// Follows a pod through the clusters. The files named trace* and read* do all the reads, and the others decide.
import type { Client } from "@nodeyard/kube";
import {
  type Event,
  Events,
  isConditionTrue,
  NodePools,
  Nodes,
  type Pod,
  Pods,
  toKey,
  VClusterAnnotation,
  VClusterLabel,
} from "@nodeyard/types";
import { listIfServed } from "../connection.ts";
import { diagnoseBoundPod, isUnstarted } from "./bound-pod.ts";
import { diagnoseDenial } from "./denial.ts";
import { type Diagnosis, type Explanation, prependSteps } from "./diagnosis.ts";
import { listEvents, sortNewestFirst } from "./events.ts";
import { MissingObjectError } from "./missing.ts";
import { buildPodStep, diagnosePod, type PodRef } from "./pod.ts";
import { readVolumes } from "./scheduling/read-volumes.ts";
import { diagnoseVolumes } from "./scheduling/volumes.ts";
import { diagnoseBoundHostPod } from "./shared-nodes.ts";
import { SkippedChecks } from "./skipped-checks.ts";
import { diagnosePlaceholder } from "./spare.ts";
import { traceScheduling } from "./trace-scheduling.ts";
import { getWorkload, traceWorkload } from "./trace-workload.ts";
import { explainMissingPod, type Workload, WORKLOAD_KINDS } from "./workloads.ts";

/** On a host pod: its namespace in the tenant. A vCluster that maps namespaces one to one may leave it out. */
const TENANT_NAMESPACE_LABEL = "vcluster.loft.sh/namespace";

export interface Clusters {
  host: Client;
  /** The cluster that has the pod. It may be the host. */
  tenant: Client;
  /** Its pods run on machines of its own, so the host has no copies of them. */
  isHosted?: boolean;
}

type Context = Clusters & { skipped: SkippedChecks };

/** `ref` names a pod or a workload. */
export async function tracePod(clusters: Clusters, ref: PodRef): Promise<Explanation> {
  const skipped = new SkippedChecks();
  const explanation = await findAndTrace({ ...clusters, skipped }, ref);
  return { ...explanation, steps: [...explanation.steps, ...skipped.steps] };
}

async function findAndTrace(context: Context, { workload: named, ...ref }: PodRef): Promise<Explanation> {
  const { tenant, skipped } = context;
  const explainPod = (pod: Pod): Promise<Explanation> => traceExistingPod(context, pod);
  const explainWorkload = (workload: Workload): Promise<Explanation> =>
    traceWorkload({ tenant, skipped, explainPod }, workload);
  // The user has not asked for these reads, so a refusal of one is no news.
  const guesses = new SkippedChecks();
  if (named) {
    const workload = await getWorkload(tenant, named.kind, ref);
    if (workload) return explainWorkload(workload);
    // jobs/web is also the pod web of the namespace jobs.
    const pod = await guesses.attempt("pod", tenant.get(Pods, { namespace: named.word, name: ref.name }));
    if (pod) return explainPod(pod);
    throw new MissingObjectError(named.kind, ref);
  }
  const pod = await tenant.get(Pods, ref);
  if (pod) return explainPod(pod);
  const workloads = await Promise.all(
    WORKLOAD_KINDS.map((kind) => guesses.attempt(kind, getWorkload(tenant, kind, ref))),
  );
  const workload = workloads.find(Boolean);
  if (workload) return explainWorkload(workload);
  const scope = { namespace: ref.namespace, fieldSelector: "reason=FailedCreate" };
  const events = (await guesses.attempt("events", tenant.list(Events, scope))) ?? [];
  const explanation = explainMissingPod(ref, sortNewestFirst(events));
  if (explanation) return explanation;
  throw new MissingObjectError("pod", ref);
}

async function traceExistingPod(context: Context, pod: Pod): Promise<Explanation> {
  return { ...prependSteps([buildPodStep(pod)], await findCause(context, pod)), pod: toKey(pod.metadata) };
}

async function findCause(context: Context, pod: Pod): Promise<Diagnosis> {
  const { host, tenant, isHosted, skipped } = context;
  const nodeName = pod.spec?.nodeName;
  const plain = diagnosePlaceholder(pod) ?? (nodeName ? undefined : diagnosePod(pod));
  if (plain) return plain;
  const events = isConditionTrue(pod, "Ready")
    ? []
    : ((await skipped.attempt("events", listEvents(tenant, pod))) ?? []);
  const isWaiting = !nodeName || isUnstarted(pod);
  if (!isWaiting) return traceBoundPod(context, pod, events);

  const nodePools = await skipped.attempt("pools", listIfServed(tenant, NodePools));
  // A cluster with pools runs its pods itself.
  const mayHaveCopy = host !== tenant && !isHosted && !nodePools?.length;
  const copies = mayHaveCopy ? await skipped.attempt("host pods", listCopies(host, pod)) : undefined;
  if (copies?.[0]) return traceHostPod(context, pod, copies[0]);
  const syncError = events.find(({ reason }) => reason === "SyncError");
  if (syncError) return diagnoseDenial(syncError.message, "host");
  if (nodeName) return traceBoundPod(context, pod, events);
  return traceScheduling({ host, tenant, skipped, nodePools, mayBeCopied: !copies && !isHosted }, pod, events);
}

async function traceBoundPod({ tenant, skipped }: Context, pod: Pod, events: Event[]): Promise<Diagnosis> {
  const read = tenant.get(Nodes, { name: pod.spec?.nodeName ?? "" }).then((node) => ({ node }));
  return diagnoseBoundPod(pod, await skipped.attempt("nodes", read), events);
}

/** The copy that vCluster has written to the host, if there is one. */
async function listCopies(host: Client, { metadata: { namespace, uid } }: Pod): Promise<Pod[]> {
  for (const term of [`${TENANT_NAMESPACE_LABEL}=${namespace}`, `!${TENANT_NAMESPACE_LABEL}`]) {
    for await (const { items } of host.listPages(Pods, { labelSelector: `${VClusterLabel.managedBy},${term}` })) {
      const copies = items.filter(({ metadata }) => metadata.annotations?.[VClusterAnnotation.objectUid] === uid);
      if (copies.length > 0) return copies;
    }
  }
  return [];
}

async function traceHostPod(context: Context, pod: Pod, hostPod: Pod): Promise<Explanation> {
  const { host, tenant, skipped } = context;
  const name = hostPod.spec?.nodeName;
  const steps = [
    {
      kind: "host pod",
      name: toKey(hostPod.metadata),
      finding: name ? `is on the node ${name}` : "has no node either",
    },
  ];
  // The host schedules this pod, so from here on it is the tenant too.
  const onHost = await findCause({ host, tenant: host, isHosted: true, skipped }, hostPod);
  if (onHost.reason === "VolumeClaimNotFound") {
    // vCluster copies claims under other names, and the one to create is the tenant's.
    const volumes = await skipped.attempt("volumes", readVolumes(tenant, pod));
    const own = volumes && diagnoseVolumes(pod, volumes);
    if (own?.reason === onHost.reason) return prependSteps(steps, own);
  }
  if (!name || onHost.reason !== "HasNode") return prependSteps(steps, onHost);
  const hasNode = await skipped.attempt("nodes", tenant.get(Nodes, { name }).then(Boolean));
  return prependSteps(steps, diagnoseBoundHostPod(hostPod, hasNode ?? true));
}
