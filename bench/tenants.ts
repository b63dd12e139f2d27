// Many tenants against one host and one provider. Each has a control plane, and two replicas of the shim as in its chart.
import { freemem } from "node:os";
import { pause } from "@nodeyard/kube";
import { AutoNodesEnvironment, type Cluster, Lab, makeJoinable, SMALL, until } from "@nodeyard/lab";
import { ClaimAnnotation, NodeClaims } from "@nodeyard/types";
import { createNodeClaim, createPendingPods, waitForPool } from "./auto-nodes-load.ts";
import { findChild, median, medianRatio, readCpuSeconds, readMemoryMiB, readPrivateMemoryMiB } from "./measure.ts";
import { countRequests, countWatchEvents, isWrite, sumRequests } from "./requests.ts";
import type { Figure } from "./runner.ts";

const MOST_TENANTS = Number(process.env.NODEYARD_TENANTS ?? 20);
/** Most of it is the lab's control plane. */
const BYTES_PER_TENANT = 800 * 2 ** 20;
/** The first tenants each have one burst, and the next makes the single claims. */
const BURSTS = 3;
const FEW_TENANTS = BURSTS + 2;
const MACHINES = 200;
/** Watches are renewed every 30 s, and heartbeats every 10 and 20. */
const IDLE_SECONDS = 60;
const SETTLE_MS = 10_000;
const CLAIMS_ALONE = 10;
const CLAIM_INTERVAL_MS = 250;
const POOL = "plain";

interface Tenant {
  cluster: Cluster;
  shims: number[];
}

/** For each second. */
interface HostLoad {
  requests: number;
  writes: number;
  watchEvents: number;
}

async function addTenant(lab: Lab, host: Cluster, index: number): Promise<Tenant> {
  const name = `tenant-${index}`;
  const canBurst = index < BURSTS;
  const signerOnly = {
    controllers: "bootstrapsigner,serviceaccount",
    "allocate-node-cidrs": false,
    "cluster-cidr": "",
  };
  const cluster = await lab.addCluster(name, canBurst ? {} : { kind: "virtual", controllerManagerFlags: signerOnly });
  if (!canBurst) await makeJoinable(cluster.client, cluster.joinPoint);
  await host.addNamespace(name);
  const options = {
    kubeconfig: host.kubeconfig,
    tenantKubeconfig: cluster.kubeconfig,
    namespace: name,
    config: { privateNodes: { autoNodes: [{ provider: POOL, dynamic: [{ name: POOL }] }] } },
  };
  const shims = await Promise.all([1, 2].map(() => lab.startService("karpenter-shim", options)));
  await waitForPool(cluster, POOL);
  return { cluster, shims: shims.map(({ pid }) => pid) };
}

async function measureIdleLoad(host: Cluster): Promise<HostLoad> {
  await pause(SETTLE_MS);
  const [getRequests, getWatchEvents] = [await countRequests(host), await countWatchEvents(host)];
  await pause(IDLE_SECONDS * 1000);
  const [requests, watchEvents] = [await getRequests(), await getWatchEvents()];
  return {
    requests: sumRequests(requests) / IDLE_SECONDS,
    writes: sumRequests(requests.filter(isWrite)) / IDLE_SECONDS,
    watchEvents: watchEvents / IDLE_SECONDS,
  };
}

async function measureIdle(host: Cluster, all: Tenant[], withFew: HostLoad): Promise<Figure[]> {
  const shims = all.flatMap((tenant) => tenant.shims);
  const karpenters = shims.flatMap((pid) => findChild(pid) ?? []);
  if (karpenters.length !== all.length) throw new Error(`${karpenters.length} of ${all.length} tenants run Karpenter`);
  const sumForEach = (pids: number[], read: (pid: number) => number): number =>
    pids.reduce((sum, pid) => sum + read(pid), 0) / all.length;
  const [leaders, everyProcess] = [shims.filter(findChild), [...shims, ...karpenters]];
  const standbys = shims.filter((pid) => !leaders.includes(pid));

  const [started, cpu] = [performance.now(), sumForEach(everyProcess, readCpuSeconds)];
  const load = await measureIdleLoad(host);
  const millicores = ((sumForEach(everyProcess, readCpuSeconds) - cpu) * 1e6) / (performance.now() - started);
  const getGrowth = (key: keyof HostLoad): number => load[key] / all.length / (withFew[key] / FEW_TENANTS);
  return [
    { name: "tenants: tenants that ran", value: all.length },
    { name: "tenants: private MiB for each idle one", value: sumForEach(everyProcess, readPrivateMemoryMiB) },
    { name: "tenants: of that, the leading shim", value: sumForEach(leaders, readPrivateMemoryMiB) },
    { name: "tenants: of that, the standby", value: sumForEach(standbys, readPrivateMemoryMiB) },
    { name: "tenants: of that, Karpenter", value: sumForEach(karpenters, readPrivateMemoryMiB) },
    {
      name: "tenants: resident MiB for each, with shared pages counted every time",
      value: sumForEach(everyProcess, (pid) => readMemoryMiB(pid, "VmRSS")),
    },
    { name: "tenants: millicores for each", value: millicores },
    { name: "tenants: host requests a second for each", value: load.requests / all.length },
    { name: "tenants: of those, writes", value: load.writes / all.length },
    { name: "tenants: host requests for each, over those with 5 tenants", value: getGrowth("requests"), atMost: 1.1 },
    { name: "tenants: the same for watch events", value: getGrowth("watchEvents"), atMost: 1.1 },
  ];
}

/** Milliseconds from a NodeClaim until its machine is built. */
async function timeClaim({ cloud }: AutoNodesEnvironment, { cluster }: Tenant, name: string): Promise<number> {
  await pause(CLAIM_INTERVAL_MS);
  await createNodeClaim(cluster, POOL, name);
  const created = performance.now();
  const { builtAt } = await until("the machine", () =>
    [...cloud.machines.values()].find(({ claim }) => claim.metadata.annotations?.[ClaimAnnotation.nodeClaim] === name),
  );
  await until("the launch", async () => (await cluster.client.get(NodeClaims, { name }))?.status?.providerID);
  return builtAt - created;
}

async function measureNeighbour(env: AutoNodesEnvironment, bursting: Tenant[], neighbour: Tenant): Promise<Figure[]> {
  let count = 0;
  const timeClaims = async (hasEnough: (times: number[]) => boolean): Promise<number> => {
    const times: number[] = [];
    do times.push(await timeClaim(env, neighbour, `single-${count++}`));
    while (!hasEnough(times));
    return median(times);
  };
  const timeSome = (): Promise<number> => timeClaims((times) => times.length === CLAIMS_ALONE);
  const [alone, besideBurst]: [number[], number[]] = [[], []];
  await timeSome();
  for (const { cluster } of bursting) {
    const countMachines = (): number =>
      [...env.cloud.machines.values()].filter(({ claim }) => claim.metadata.namespace === cluster.name).length;
    await pause(SETTLE_MS);
    alone.push(await timeSome());
    await createPendingPods(cluster, MACHINES);
    await until("the burst to begin", () => countMachines() > 0);
    const deadline = performance.now() + 180_000;
    besideBurst.push(await timeClaims(() => countMachines() >= MACHINES || performance.now() > deadline));
    if (countMachines() < MACHINES) throw new Error(`${cluster.name} got only ${countMachines()} machines`);
  }
  return [
    { name: "tenants: ms from a NodeClaim to its machine, p50", value: median(alone) },
    { name: "tenants: the same during another's burst of 200", value: median(besideBurst) },
    { name: "tenants: that time over the first", value: medianRatio(besideBurst, alone), atMost: 2 },
  ];
}

export async function tenants(): Promise<Figure[]> {
  const wanted = Math.max(FEW_TENANTS, Math.min(MOST_TENANTS, Math.floor(freemem() / BYTES_PER_TENANT)));
  const lab = await Lab.start("simulated");
  try {
    const env = await AutoNodesEnvironment.start(lab, { kind: "api-only" });
    await env.applyProvider(POOL, [{ name: "small", resources: SMALL }]);
    env.cloud.behaviours.set(POOL, () => ({ staysOff: true }));
    const all: Tenant[] = [];
    const growTo = async (count: number): Promise<void> => {
      while (all.length < count) all.push(await addTenant(lab, env.host, all.length));
    };
    await growTo(FEW_TENANTS);
    const withFew = await measureIdleLoad(env.host);
    await growTo(wanted);
    const idle = await measureIdle(env.host, all, withFew);
    return [...idle, ...(await measureNeighbour(env, all.slice(0, BURSTS), all[BURSTS] as Tenant))];
  } finally {
    await lab.close();
  }
}
