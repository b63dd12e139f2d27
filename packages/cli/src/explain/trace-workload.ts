// Follows a workload to the pod that is stuck, or to the refusal that leaves it without one.
import type { Client } from "@nodeyard/kube";
import { formatSelector, type ObjectRef, type Pod, Pods, toKey } from "@nodeyard/types";
import { fromLabelSelector } from "./constraints.ts";
import { type Explanation, prependSteps } from "./diagnosis.ts";
import { listEvents } from "./events.ts";
import type { SkippedChecks } from "./skipped-checks.ts";
import {
  countDesiredPods,
  diagnoseWorkload,
  explainRefusal,
  filterOwned,
  findPendingPod,
  findUnreadyPod,
  hasTooFewPods,
  isActive,
  type Workload,
  type WorkloadKind,
  WORKLOADS,
} from "./workloads.ts";

interface Dependencies {
  tenant: Client;
  skipped: SkippedChecks;
  explainPod: (pod: Pod) => Promise<Explanation>;
}

export async function getWorkload(client: Client, kind: WorkloadKind, ref: ObjectRef): Promise<Workload | undefined> {
  const workload = await client.get(WORKLOADS[kind], ref);
  return workload && { ...workload, kind };
}

export async function traceWorkload(deps: Dependencies, workload: Workload): Promise<Explanation> {
  const { tenant, skipped, explainPod } = deps;
  const { kind = "", metadata, spec } = workload;
  const { namespace } = metadata;
  if (kind === "CronJob") {
    const [job] = filterOwned(await tenant.list(WORKLOADS.Job, { namespace }), [workload]);
    if (!job) return { steps: [], ...diagnoseWorkload(workload, []) };
    const step = { kind, name: toKey(metadata), finding: `last started the Job ${job.metadata.name}` };
    return prependSteps([step], await traceWorkload(deps, job));
  }

  const scope = { namespace, labelSelector: formatSelector(fromLabelSelector(spec?.selector ?? {})) };
  const controllers =
    kind === "Deployment" ? filterOwned(await tenant.list(WORKLOADS.ReplicaSet, scope), [workload]) : [workload];
  const pods = filterOwned(await tenant.list(Pods, scope), controllers);
  const placed = pods.filter((pod) => isActive(pod) && pod.spec?.nodeName).length;
  const steps = [
    { kind, name: toKey(metadata), finding: `has ${placed} of its ${countDesiredPods(workload)} pods on nodes` },
  ];

  const pending = findPendingPod(pods);
  if (pending) return prependSteps(steps, await explainPod(pending));
  for (const controller of controllers) {
    const own = filterOwned(pods, [controller]);
    if (!hasTooFewPods(controller, own)) continue;
    const refusal = explainRefusal(
      controller,
      own,
      (await skipped.attempt("events", listEvents(tenant, controller))) ?? [],
    );
    if (refusal) return refusal;
  }
  const unready = findUnreadyPod(workload, pods);
  return prependSteps(steps, unready ? await explainPod(unready) : diagnoseWorkload(workload, pods));
}
