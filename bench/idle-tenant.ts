// What a tenant on shared nodes costs while it does nothing: two replicas of node-syncer and kubelet-proxy, as in the chart.
import { pause } from "@nodeyard/kube";
import { type Cluster, Lab, until } from "@nodeyard/lab";
import { Nodes } from "@nodeyard/types";
import { buildHostNode } from "./host-node.ts";
import { readCpuSeconds, readPrivateMemoryMiB, runInParallel } from "./measure.ts";
import { countRequests, isWrite, sumRequests } from "./requests.ts";
import type { Figure } from "./runner.ts";

const NAMESPACE = "team-a";
const POOL_NODES = 10;
const HOST_NODES = 2000;
/** Watches are renewed every 30 s. */
const IDLE_SECONDS = 60;
/** A kubelet reports its Node's status every five minutes. */
const REPORT_SECONDS = 300;

interface IdleCost {
  syncerMiB: number;
  proxyMiB: number;
  millicores: number;
  requests: number;
  writes: number;
}

function addNodes({ client }: Cluster, count: number): Promise<void> {
  const nodes = Array.from({ length: count }, (_, index) => buildHostNode(index));
  return runInParallel(nodes, ({ metadata, status }, index) => {
    const labels = { ...metadata.labels, pool: index < POOL_NODES ? "a" : "b" };
    return client.create(Nodes, { metadata: { ...metadata, labels }, status });
  });
}

/** Writes the kubelets' reports for IDLE_SECONDS. */
async function reportStatuses({ client }: Cluster, nodeCount: number): Promise<void> {
  const count = (nodeCount * IDLE_SECONDS) / REPORT_SECONDS;
  for (let index = 0; index < count; index++) {
    const { metadata, status } = buildHostNode(index, new Date());
    await Promise.all([
      client.patch(Nodes, metadata, { status: { conditions: status?.conditions } }, { subresource: "status" }),
      pause((IDLE_SECONDS * 1000) / count),
    ]);
  }
}

async function measureIdleCost(lab: Lab, nodeCount: number): Promise<IdleCost> {
  const [host, tenant] = await Promise.all([
    // With that feature, the API server renews a Lease of its own.
    lab.addCluster(`host-${nodeCount}`, {
      kind: "api-only",
      apiServerFlags: { "feature-gates": "APIServerIdentity=false" },
    }),
    lab.addCluster(`tenant-${nodeCount}`, { kind: "virtual" }),
  ]);
  await Promise.all([host.addNamespace(NAMESPACE), addNodes(host, nodeCount)]);
  const options = {
    kubeconfig: host.kubeconfig,
    tenantKubeconfig: tenant.kubeconfig,
    namespace: NAMESPACE,
    config: { mode: "selector", nodeSelector: "pool=a" },
  };
  const startReplicas = (name: string): Promise<number[]> =>
    Promise.all([1, 2].map(async () => (await lab.startService(name, options)).pid));
  const [syncers, proxies] = await Promise.all([startReplicas("node-syncer"), startReplicas("kubelet-proxy")]);
  await until("the pool's nodes", async () => (await tenant.client.list(Nodes)).length === POOL_NODES);

  const sum = (pids: number[], read: (pid: number) => number): number => pids.reduce((all, pid) => all + read(pid), 0);
  const readCpu = (): number => sum([...syncers, ...proxies], readCpuSeconds);
  const [getRequests, started, cpu] = [await countRequests(host), performance.now(), readCpu()];
  await reportStatuses(host, nodeCount);
  const seconds = (performance.now() - started) / 1000;
  // The API server writes its own endpoints, and the Nodes' statuses are the kubelets'.
  const requests = (await getRequests()).filter(({ resource }) => !/^(endpoint|nodes\/status)/.test(resource));
  return {
    syncerMiB: sum(syncers, readPrivateMemoryMiB),
    proxyMiB: sum(proxies, readPrivateMemoryMiB),
    millicores: ((readCpu() - cpu) * 1000) / seconds,
    requests: sumRequests(requests) / seconds,
    writes: sumRequests(requests.filter(isWrite)) / seconds,
  };
}

export async function idleTenant(): Promise<Figure[]> {
  const lab = await Lab.start("simulated");
  try {
    const measure = async (nodeCount: number): Promise<Figure[]> => {
      const cost = await measureIdleCost(lab, nodeCount);
      const prefix = `idle-tenant: on ${nodeCount} nodes,`;
      return [
        { name: `${prefix} private MiB of two syncers`, value: cost.syncerMiB },
        { name: `${prefix} private MiB of two proxies`, value: cost.proxyMiB },
        { name: `${prefix} millicores`, value: cost.millicores },
        { name: `${prefix} host requests a second`, value: cost.requests },
        { name: `${prefix} host writes a second`, value: cost.writes },
      ];
    };
    return (await Promise.all([POOL_NODES, HOST_NODES].map(measure))).flat();
  } finally {
    await lab.close();
  }
}
