// A Node is named after its claim. With a native ID on GCE it has its VM's name, by which that cloud's controller finds the
// targets of a load balancer. Only the machine knows that name before its provider has finished.
import { quoteShell } from "@nodeyard/types";
import type { JoinOptions, JoinPlan } from "./plan.ts";
import { runIf } from "./shell.ts";

const FILE = '"$state.node-name"';
/** A word of the join script of a machine with a native ID. */
export const NODE_NAME = `"$(cat ${FILE})"`;

/** The same word for any other script on any machine. */
export function readNodeName(claimName: string): string {
  const name = quoteShell(claimName);
  return `"$(cat /var/lib/nodeyard/${name}.node-name 2>/dev/null || echo ${name})"`;
}

/** Once, so that a join that is resumed keeps the name. A container sees the firmware of its host. */
export function chooseNodeName(claimName: string): string[] {
  const isOnGce = `! systemd-detect-virt --quiet --container && grep -qsx 'Google Compute Engine' /sys/class/dmi/id/product_name`;
  return [
    `[ ! -s ${FILE} ] || return 0`,
    "name=",
    runIf(isOnGce, ["name=$(uname -n | cut -d. -f1 | grep -vx localhost | grep -x '[a-z][a-z0-9-]*') || true"]),
    `[ -n "$name" ] || name=${quoteShell(claimName)}`,
    `echo "$name" | save ${FILE}`,
  ];
}

export function addNodeNameChoice(plan: JoinPlan, { providerId, nodeName }: JoinOptions): JoinPlan {
  if (providerId) return plan;
  const functions = { ...plan.functions, choose_node_name: chooseNodeName(nodeName) };
  return { ...plan, functions, install: ["choose_node_name", ...plan.install] };
}
