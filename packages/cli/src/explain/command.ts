import { toKey } from "@nodeyard/types";
import { CLUSTER_OPTIONS } from "../cluster-flags.ts";
import { defineCommand } from "../command.ts";
import { connect } from "../connection.ts";
import { isJsonOutput, OUTPUT_OPTION, print, printJson } from "../terminal.ts";
import { formatExplanation, toJsonOutput } from "./format.ts";
import { parsePodRef } from "./pod.ts";
import { tracePod } from "./trace.ts";

export const explain = defineCommand({
  summary: "Say why a pod has no node, and what to do about it.",
  operands: "POD",
  details: `It follows the pod through policy, pool, type, claim and VM. kubectl's options name the host.

Example:
  nodeyard explain web-0 -n shop --tenant-kubeconfig team-a.kubeconfig`,
  options: {
    namespace: { value: "NAME", short: "n", help: "the pod's namespace (default: that of the tenant's context)" },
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
    const ref = parsePodRef(pod, options.namespace ?? tenant.namespace);
    const explanation = await tracePod({ host: host.client, tenant: tenant.client }, ref);
    return isJson ? printJson(toJsonOutput(toKey(ref), explanation)) : print(formatExplanation(explanation));
  },
});
