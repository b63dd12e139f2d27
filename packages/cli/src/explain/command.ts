import { type OptionValues, UsageError } from "@nodeyard/config";
import { type ObjectRef, parseKey, toKey } from "@nodeyard/types";
import { CLUSTER_OPTIONS } from "../cluster-flags.ts";
import { defineCommand } from "../command.ts";
import { connect, connectToHost, type HostConnection } from "../connection.ts";
import { findCluster } from "../hosted/find.ts";
import { isJsonOutput, OUTPUT_OPTION, print, printJson } from "../terminal.ts";
import type { Explanation } from "./diagnosis.ts";
import { formatExplanation, toJsonOutput } from "./format.ts";
import { canBeHosted, searchHostedClusters, TENANT_FLAG, traceHostedPod } from "./hosted.ts";
import { parsePodRef } from "./pod.ts";
import { tracePod } from "./trace.ts";

const OPTIONS = {
  namespace: { value: "NAME", short: "n", help: "the pod's namespace (default: that of the tenant's context)" },
  tenant: { value: "[NAMESPACE/]NAME", help: "the hosted cluster that has the pod" },
  "tenant-kubeconfig": { value: "FILE", help: "any other cluster that has the pod" },
  "tenant-context": { value: "NAME", help: "that cluster's context" },
  ...OUTPUT_OPTION,
  ...CLUSTER_OPTIONS,
} as const;

export const explain = defineCommand({
  summary: "Say why a pod has no node, and what to do about it.",
  operands: "POD",
  details: `It follows the pod through policy, pool, type, claim and VM. kubectl's options name the host.
Without a flag, it looks in the cluster of the current context, and if that is the host, then in the hosted clusters.

Examples:
  nodeyard explain web-0 --tenant demo
  nodeyard explain web-0 -n shop --tenant-kubeconfig team-a.kubeconfig`,
  options: OPTIONS,
  async run([pod = ""], options) {
    const isJson = isJsonOutput(options);
    const { tenant, "tenant-kubeconfig": kubeconfig, "tenant-context": context } = options;
    if (tenant && (kubeconfig ?? context))
      throw new UsageError(
        "--tenant names the pod's cluster, and so do --tenant-kubeconfig and --tenant-context. Pass one.",
      );
    const { ref, explanation } = await findAndTrace(await connectToHost(options), pod, options);
    return isJson ? printJson(toJsonOutput(toKey(ref), explanation)) : print(formatExplanation(explanation));
  },
});

async function findAndTrace(
  host: HostConnection,
  pod: string,
  options: OptionValues<typeof OPTIONS>,
): Promise<{ ref: ObjectRef; explanation: Explanation }> {
  const { "tenant-kubeconfig": kubeconfig, "tenant-context": context } = options;
  const getRef = (namespace = "default"): ObjectRef => parsePodRef(pod, options.namespace ?? namespace);
  if (kubeconfig || context) {
    const tenant = await connect({ kubeconfig: kubeconfig ?? options.kubeconfig, context });
    const ref = getRef(tenant.namespace);
    return { ref, explanation: await tracePod({ host: host.client, tenant: tenant.client }, ref) };
  }
  const named = options.tenant ? parseKey(options.tenant) : host.current;
  if (named) {
    const cluster = await findCluster(host, named, TENANT_FLAG);
    const ref = getRef(host.current && toKey(host.current) === toKey(cluster) ? host.current.podNamespace : undefined);
    return { ref, explanation: await traceHostedPod(host.client, cluster, ref) };
  }
  try {
    const ref = getRef(host.namespace);
    return { ref, explanation: await tracePod({ host: host.client, tenant: host.client }, ref) };
  } catch (error) {
    const explanation = canBeHosted(error) ? await searchHostedClusters(host, getRef()) : undefined;
    if (!explanation) throw error;
    return { ref: getRef(), explanation };
  }
}
