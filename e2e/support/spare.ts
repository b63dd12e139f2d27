import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { AutoNodesEnvironment, type Lab, until } from "@nodeyard/lab";
import {
  ConfigMaps,
  Namespaces,
  parsePoolReport,
  Pods,
  type ReportedSpare,
  ResourceQuotas,
  SPARE_LABEL,
  SPARE_NAMESPACE as namespace,
} from "@nodeyard/types";
import type { expect } from "vitest";
import { poolsConfig, SLOWLY } from "./auto-nodes.ts";
import { nodeyardJson } from "./cli.ts";

/** A tenant whose shim has only the account that `nodeyard access` makes. */
export async function setUpSpareLab(lab: Lab) {
  const env = await AutoNodesEnvironment.start(lab);
  const { host, tenant } = env;
  const { client } = tenant;
  // The strictest that a tenant can be with the placeholders' namespace.
  const restricted = { "pod-security.kubernetes.io/enforce": "restricted" };
  await client.patch(Namespaces, { name: namespace }, { metadata: { labels: restricted } });
  const hard = { "requests.cpu": "100", "requests.memory": "100Gi", "limits.cpu": "100", "limits.memory": "100Gi" };
  await client.create(ResourceQuotas, { metadata: { namespace, name: "all" }, spec: { hard } });

  const tenantKubeconfig = join(lab.directory, "shim.kubeconfig");
  const grantAccess = () => nodeyardJson(["access", "tenant", "--for=auto-nodes", `--kubeconfig=${tenant.kubeconfig}`]);
  writeFileSync(tenantKubeconfig, atob((await grantAccess()).data.config));
  async function startShim(config: Parameters<typeof poolsConfig>[0]) {
    await env.shim?.stop();
    const options = { kubeconfig: host.kubeconfig, tenantKubeconfig, namespace: "team", flags: ["--no-leader-elect"] };
    env.shim = await lab.startService("karpenter-shim", { ...options, config: poolsConfig(config) });
  }

  const listPlaceholders = (pool: string) => client.list(Pods, { labelSelector: `${SPARE_LABEL}=${pool}` });
  const listSpareNodes = async (pool: string) =>
    (await listPlaceholders(pool)).flatMap(({ spec }) => spec?.nodeName ?? []);
  const countRequests = (pool: string) => env.listRequestedClaims(pool).length;
  const readSpare = async (pool: string): Promise<ReportedSpare | undefined> => {
    const reports = await host.client.get(ConfigMaps, { namespace: "team", name: "karpenter-shim-team-pools" });
    return parsePoolReport(reports?.data?.[pool] ?? "")?.spare;
  };
  const waitForSpareNode = (pool: string, ...others: string[]) =>
    until(`a spare node in ${pool}`, async () => (await listSpareNodes(pool)).find((name) => !others.includes(name)), {
      timeoutMs: SLOWLY.timeout,
    });

  /** The pod starts on the spare node. Returns that node. */
  async function takeSpare(check: typeof expect, pool: string, workload = {}): Promise<string> {
    const spare = await waitForSpareNode(pool);
    await env.deploy(pool, workload);
    await check.poll(() => env.listPodNodes(pool), SLOWLY).toEqual([spare]);
    return spare;
  }

  return {
    env,
    grantAccess,
    startShim,
    listPlaceholders,
    listSpareNodes,
    countRequests,
    readSpare,
    waitForSpareNode,
    takeSpare,
  };
}
