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
import { defineCommand } from "../command.ts";
import { connect, listIfServed } from "../connection.ts";
import { applyStyle, isJsonOutput, OUTPUT_OPTION, print, printJson, sanitize } from "../terminal.ts";
import { diagnoseAutoNodes } from "./auto-nodes.ts";
import { describeResources } from "./pools.ts";
import {
  diagnoseDenial,
  diagnoseHostPod,
  diagnosePolicy,
  diagnoseUnschedulable,
  findHostPod,
  getPolicyNames,
} from "./shared-nodes.ts";
import { type Diagnosis, listEvents, Trace } from "./trace.ts";

export const explain = defineCommand({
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
    const isJson = isJsonOutput(options);
    const { "tenant-kubeconfig": kubeconfig, "tenant-context": context } = options;
    const host = await connect(options);
    const tenant =
      kubeconfig || context ? await connect({ kubeconfig: kubeconfig ?? options.kubeconfig, context }) : host;
    const ref = { namespace: options.namespace ?? tenant.namespace, ...parseKey(pod.replace(/^(pods?|po)\//, "")) };
    const trace = new Trace(host.client, tenant.client);
    const verdict = await diagnosePod(trace, ref);
    if (isJson) return printJson({ pod: toKey(ref), steps: trace.steps, ...verdict });

    for (const { kind, name, finding } of trace.steps)
      print(`${kind} ${applyStyle("bold", sanitize(name))} ${sanitize(finding)}`);
    print(
      `\n${applyStyle("red", "Cause:")} ${sanitize(verdict.cause)}\n${applyStyle("green", "Mend:")}  ${sanitize(verdict.mend)}`,
    );
  },
});

async function diagnosePod(trace: Trace, ref: ObjectRef): Promise<Diagnosis> {
  const pod = await trace.tenant.get(Pods, ref);
  if (!pod) return diagnoseMissingPod(trace, ref);
  const spec = pod.spec ?? { containers: [] };
  trace.addStep(
    "pod",
    toKey(ref),
    `is ${pod.status?.phase ?? "Pending"}, and asks for ${describeResources(sumPodRequests(spec))}`,
  );
  const plainly = diagnoseFromPod(pod);
  if (plainly) return plainly;

  const [events, copy] = await Promise.all([listEvents(trace.tenant, pod), findHostPod(trace, pod)]);
  const refusal = events.find(({ reason }) => reason === "SyncError");
  if (refusal && !copy) return diagnoseDenial(refusal.message);
  const unbound = copy && (await diagnoseHostPod(trace, copy));
  if (unbound) return unbound;

  // From here on, the cluster that schedules the pod is the one to ask.
  const [scheduled, within] = copy
    ? [copy, new Trace(trace.host, trace.host)]
    : [pod, new Trace(trace.host, trace.tenant)];
  const verdict = await diagnoseScheduling(within, scheduled);
  trace.steps.push(...within.steps);
  return verdict;
}

async function diagnoseScheduling(trace: Trace, pod: Pod): Promise<Diagnosis> {
  const nodePools = await listIfServed(trace.tenant, NodePools);
  const policies = getPolicyNames(pod);
  if (nodePools.length > 0 && pod.spec) {
    if (policies) trace.addStep("policy", policies, "confines it");
    return diagnoseAutoNodes(trace, pod.spec, await listEvents(trace.tenant, pod), nodePools);
  }
  if (policies) return diagnosePolicy(trace, pod, policies);
  return diagnoseUnschedulable(
    pod,
    "This cluster has no pool that makes nodes. Add one to karpenter-shim's values, or add a node.",
  );
}

function diagnoseFromPod(pod: Pod): Diagnosis | undefined {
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
async function diagnoseMissingPod(trace: Trace, { namespace, name }: ObjectRef): Promise<Diagnosis> {
  const failures = await trace.tenant.list(Events, { namespace, fieldSelector: "reason=FailedCreate" });
  const isAbout = (owner = ""): boolean =>
    owner === name || owner.startsWith(`${name}-`) || name.startsWith(`${owner}-`);
  const failure = failures.findLast(({ involvedObject }) => isAbout(involvedObject.name));
  if (!failure)
    throw new UsageError(
      `There is no pod ${name} in the namespace ${namespace}. Check --namespace, and --tenant-kubeconfig.`,
    );
  trace.addStep(
    failure.involvedObject.kind ?? "",
    `${namespace}/${failure.involvedObject.name}`,
    "cannot create its pod",
  );
  return diagnoseDenial(failure.message);
}
