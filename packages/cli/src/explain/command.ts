import { UsageError } from "@nodeyard/config";
import {
  Events,
  isDeleting,
  isFinished,
  NodePools,
  type ObjectRef,
  parseKey,
  type Pod,
  Pods,
  sumPodRequests,
  toKey,
} from "@nodeyard/types";
import { CLUSTER_OPTIONS } from "../cluster-flags.ts";
import { command } from "../command.ts";
import { connect, listIfServed } from "../connection.ts";
import { OUTPUT_OPTION, plain, print, printJson, styled, wantsJson } from "../terminal.ts";
import { followKarpenter } from "./auto-nodes.ts";
import { describeResources } from "./pools.ts";
import { bySchedulerOf, denial, followCopy, followPolicy, hostCopyOf, policiesOf } from "./shared-nodes.ts";
import { eventsOf, Trail, type Verdict } from "./trail.ts";

export const explain = command({
  summary: "Say why a pod has no node, and what to do about it.",
  operands: "POD",
  details: `It follows the pod through policy, pool, type, claim and VM. kubectl's options name the host.

Example:
  nodeyard explain web-0 -n shop --tenant-kubeconfig team-a.kubeconfig`,
  options: {
    namespace: { value: "NAME", short: "n", help: "the pod's (default: that of the tenant's context)" },
    "tenant-kubeconfig": { value: "FILE", help: "the cluster that has the pod (default: the host)" },
    "tenant-context": { value: "NAME", help: "that cluster's context" },
    ...OUTPUT_OPTION,
    ...CLUSTER_OPTIONS,
  },
  async run([pod = ""], options) {
    const isJson = wantsJson(options);
    const { "tenant-kubeconfig": kubeconfig, "tenant-context": context } = options;
    const host = await connect(options);
    const tenant =
      kubeconfig || context ? await connect({ kubeconfig: kubeconfig ?? options.kubeconfig, context }) : host;
    const ref = { namespace: options.namespace ?? tenant.namespace, ...parseKey(pod.replace(/^(pods?|po)\//, "")) };
    const trail = new Trail(host.client, tenant.client);
    const verdict = await follow(trail, ref);
    if (isJson) return printJson({ pod: toKey(ref), steps: trail.steps, ...verdict });

    for (const { kind, name, finding } of trail.steps)
      print(`${kind} ${styled("bold", plain(name))} ${plain(finding)}`);
    print(`\n${styled("red", "Cause:")} ${plain(verdict.cause)}\n${styled("green", "Mend:")}  ${plain(verdict.mend)}`);
  },
});

async function follow(trail: Trail, ref: ObjectRef): Promise<Verdict> {
  const pod = await trail.tenant.get(Pods, ref);
  if (!pod) return neverMade(trail, ref);
  const spec = pod.spec ?? { containers: [] };
  trail.note(
    "pod",
    toKey(ref),
    `is ${pod.status?.phase ?? "Pending"}, and asks for ${describeResources(sumPodRequests(spec))}`,
  );
  const plainly = withoutLooking(pod);
  if (plainly) return plainly;

  const [events, copy] = await Promise.all([eventsOf(trail.tenant, pod), hostCopyOf(trail, pod)]);
  const refusal = events.find(({ reason }) => reason === "SyncError");
  if (refusal && !copy) return denial(refusal.message);
  const unbound = copy && (await followCopy(trail, copy));
  if (unbound) return unbound;

  // From here on, the cluster that schedules the pod is the one to ask.
  const [scheduled, within] = copy
    ? [copy, new Trail(trail.host, trail.host)]
    : [pod, new Trail(trail.host, trail.tenant)];
  const verdict = await followScheduling(within, scheduled);
  trail.steps.push(...within.steps);
  return verdict;
}

async function followScheduling(trail: Trail, pod: Pod): Promise<Verdict> {
  const nodePools = await listIfServed(trail.tenant, NodePools);
  const policies = policiesOf(pod);
  if (nodePools.length > 0 && pod.spec) {
    if (policies) trail.note("policy", policies, "confines it");
    return followKarpenter(trail, pod.spec, await eventsOf(trail.tenant, pod), nodePools);
  }
  if (policies) return followPolicy(trail, pod, policies);
  return bySchedulerOf(
    pod,
    "This cluster has no pool that makes nodes. Add one to karpenter-shim's values, or add a node.",
  );
}

function withoutLooking(pod: Pod): Verdict | undefined {
  const { nodeName, schedulingGates = [] } = pod.spec ?? {};
  if (nodeName)
    return {
      reason: "HasNode",
      cause: `It has the node ${nodeName}.`,
      mend: "If it does not run, `kubectl describe pod` says why.",
    };
  if (isDeleting(pod) || isFinished(pod))
    return { reason: "Ended", cause: "It has ended, or is being deleted.", mend: "Ask about its successor." };
  if (schedulingGates.length === 0) return undefined;
  return {
    reason: "Gated",
    cause: `It waits at the scheduling gate ${schedulingGates[0]?.name}.`,
    mend: "Have whatever set the gate remove it.",
  };
}

/** A pod that admission denies never exists. Its controller's name is all that a user has. */
async function neverMade(trail: Trail, { namespace, name }: ObjectRef): Promise<Verdict> {
  const failures = await trail.tenant.list(Events, { namespace, fieldSelector: "reason=FailedCreate" });
  const isAbout = (owner = ""): boolean =>
    owner === name || owner.startsWith(`${name}-`) || name.startsWith(`${owner}-`);
  const failure = failures.findLast(({ involvedObject }) => isAbout(involvedObject.name));
  if (!failure)
    throw new UsageError(
      `There is no pod ${name} in the namespace ${namespace}. Check --namespace, and --tenant-kubeconfig.`,
    );
  trail.note(failure.involvedObject.kind ?? "", `${namespace}/${failure.involvedObject.name}`, "cannot create its pod");
  return denial(failure.message);
}
