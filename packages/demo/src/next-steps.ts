import { resolve } from "node:path";
import { BUSYBOX_IMAGE, type Lab } from "@nodeyard/lab";
import { quoteShell } from "@nodeyard/types";
import type { DemoEnvironment } from "./environment.ts";
import type { HostedCluster } from "./tenant-cluster.ts";

/** What the parts that were played have left running. */
export interface DemoResult {
  hosted?: HostedCluster;
  services?: DemoEnvironment;
}

export function describeNextSteps(labs: Lab[], { hosted, services }: DemoResult): string {
  const logs = labs.map(({ directory }) => `${directory}/logs`).join(" and ");
  return `
The demo stays up until you press Ctrl-C. Its logs are in ${logs}.
Try these in another terminal, as the same user:
${hosted ? listClusterCommands(hosted) : ""}${services ? listServiceCommands(services) : ""}`;
}

function listClusterCommands({ env: { lab, host }, tenant }: HostedCluster): string {
  return `
  DEMO=${quoteShell(tenant.kubeconfig)}
  DEMO_HOST=${quoteShell(host.kubeconfig)}

  ${formatKubectl(lab, "DEMO")} create deployment web --image=nginx
  ${formatKubectl(lab, "DEMO")} get nodeclaims,nodes,pods
  ${formatKubectl(lab, "DEMO_HOST")} get pods --namespace demo
`;
}

function listServiceCommands({ lab, host, sharedTenant, autoTenant }: DemoEnvironment): string {
  return `
  HOST_CONFIG=${quoteShell(host.kubeconfig)}
  TEAM_A=${quoteShell(sharedTenant.kubeconfig)}
  TEAM_B=${quoteShell(autoTenant.kubeconfig)}

  ${formatKubectl(lab, "TEAM_A")} run second --image ${BUSYBOX_IMAGE}
  ${formatKubectl(lab, "TEAM_A")} get nodes,pods --output wide
  ${formatKubectl(lab, "TEAM_B")} scale deployment worker --replicas 2
  ${formatKubectl(lab, "TEAM_B")} get nodeclaims,nodes,pods
  ${formatKubectl(lab, "HOST_CONFIG")} get nodeproviders,machineclaims,virtualmachines --all-namespaces
`;
}

function formatKubectl(lab: Lab, variable: string): string {
  // An absolute path is never read as an assignment or a reserved word, so it is safe as the first word.
  return `${quoteShell(resolve(lab.tools.getPath("kubectl")))} --kubeconfig "$${variable}"`;
}
