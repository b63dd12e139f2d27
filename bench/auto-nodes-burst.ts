// The same burst of pods, through nodeyard and through Karpenter's own kwok provider. No node registers in either.
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { Informer, installDefinition } from "@nodeyard/kube";
import { AutoNodesEnvironment, BRIDGE_SOURCE, type Cluster, Lab, runGo, SMALL, until } from "@nodeyard/lab";
import { clusterScoped, type CustomResourceDefinition, isConditionTrue, NodeClaims, NodePools } from "@nodeyard/types";
import { parse } from "yaml";
import { createPendingPods, waitForPool } from "./auto-nodes-load.ts";
import { median, medianRatio, readBusySeconds } from "./measure.ts";
import { countRequests, isWrite, sumRequests } from "./requests.ts";
import type { Figure } from "./runner.ts";

const MACHINES = 200;
const ROUNDS = 5;
const KARPENTER = "sigs.k8s.io/karpenter";

interface Burst {
  fromPods: number;
  fromClaims: number;
  cpuSeconds: number;
}

interface OwnBurst extends Burst {
  hostWrites: number;
  hostReads: number;
  tokens: number;
}

/** `waitForMachines` resolves with the time at which the last machine was built. */
async function timeBurst(
  lab: Lab,
  tenant: Cluster,
  waitForMachines = (): Promise<number> => Promise.resolve(0),
): Promise<Burst> {
  const { client } = tenant;
  const claims = new Informer(client, NodeClaims, { log: lab.log });
  const launched = new Set<string>();
  let [firstClaim, lastLaunch] = [Infinity, 0];
  claims.onChange(({ key, after }) => {
    firstClaim = Math.min(firstClaim, performance.now());
    if (!after?.status?.providerID || launched.has(key)) return;
    launched.add(key);
    lastLaunch = performance.now();
  });
  void claims.run(lab.closed);
  await claims.waitForSync(lab.closed);

  const [started, cpu] = [performance.now(), readBusySeconds()];
  await createPendingPods(tenant, MACHINES);
  await until("the burst", () => launched.size >= MACHINES, { timeoutMs: 180_000, signal: lab.signal });
  // The shim answers for a claim whose provider is slow, so a launch alone does not show that a machine exists.
  const ended = Math.max(lastLaunch, await waitForMachines());
  return {
    fromPods: (ended - started) / 1000,
    fromClaims: (ended - firstClaim) / 1000,
    cpuSeconds: readBusySeconds() - cpu,
  };
}

async function timeNodeyard(lab: Lab): Promise<OwnBurst> {
  const env = await AutoNodesEnvironment.start(lab);
  await env.applyProvider("burst", [{ name: "small", resources: SMALL }]);
  env.cloud.behaviours.set("burst", () => ({ staysOff: true }));
  await env.startShim({ privateNodes: { autoNodes: [{ provider: "burst", dynamic: [{ name: "burst" }] }] } }, {});
  await waitForPool(env.tenant, "burst");
  const [countOnHost, countInTenant] = [await countRequests(env.host), await countRequests(env.tenant)];
  const { machines } = env.cloud;
  const burst = await timeBurst(lab, env.tenant, async () => {
    await until("the machines", () => machines.size >= MACHINES, { signal: lab.signal });
    return Math.max(...[...machines.values()].map(({ builtAt }) => builtAt));
  });
  await until("the last status", async () =>
    (await env.listClaims("burst")).every((claim) => isConditionTrue(claim, "Provisioned")),
  );
  const onHost = await countOnHost();
  const tokens = (await countInTenant()).filter((each) => isWrite(each) && each.resource === "secrets");
  return {
    ...burst,
    hostWrites: sumRequests(onHost.filter(isWrite)) / MACHINES,
    hostReads: sumRequests(onHost.filter((each) => !isWrite(each))) / MACHINES,
    tokens: sumRequests(tokens) / MACHINES,
  };
}

async function timeKwok(lab: Lab): Promise<Burst> {
  const [program, typesFile] = [join(lab.directory, "kwok"), join(lab.directory, "types.json")];
  await runGo(BRIDGE_SOURCE, "build", "-o", program, `${KARPENTER}/kwok`);
  const source = (await runGo(BRIDGE_SOURCE, "list", "-m", "-f", "{{.Dir}}", KARPENTER)).trim();
  const tenant = await lab.addCluster("tenant");
  const files = [
    "pkg/apis/crds/karpenter.sh_nodepools",
    "pkg/apis/crds/karpenter.sh_nodeclaims",
    "kwok/apis/crds/karpenter.kwok.sh_kwoknodeclasses",
  ];
  for (const file of files) {
    await installDefinition(
      tenant.client,
      parse(readFileSync(join(source, `${file}.yaml`), "utf8")) as CustomResourceDefinition,
    );
  }
  const nodeClassRef = { group: "karpenter.kwok.sh", kind: "KWOKNodeClass", name: "burst" };
  const metadata = { name: "burst" };
  const classes = clusterScoped(`${nodeClassRef.group}/v1alpha1`, nodeClassRef.kind, "kwoknodeclasses");
  await tenant.client.create(classes, { metadata, spec: { nodeRegistrationDelay: "1h" } });
  await tenant.client.create(NodePools, { metadata, spec: { template: { spec: { nodeClassRef, requirements: [] } } } });

  const where = { "karpenter.sh/capacity-type": "on-demand", "topology.kubernetes.io/zone": "global" };
  const requirements = Object.entries(where).map(([key, value]) => ({ key, operator: "In", values: [value] }));
  const offerings = [{ Price: 1, Available: true, requirements }];
  const type = { name: "small", architecture: "amd64", operatingSystems: ["linux"], resources: SMALL, offerings };
  writeFileSync(typesFile, JSON.stringify([type]));
  const env = { KUBECONFIG: tenant.kubeconfig, DISABLE_LEADER_ELECTION: "true", INSTANCE_TYPES_FILE_PATH: typesFile };
  await lab.spawn("kwok", [program], env);
  await waitForPool(tenant, "burst");
  return timeBurst(lab, tenant);
}

/** kwok listens on every interface, so it runs only in the real tier, which has a network of its own. */
export async function measureBurst(): Promise<Figure[]> {
  const [ours, kwoks]: [OwnBurst[], Burst[]] = [[], []];
  for (let turn = 0; turn < 2 * ROUNDS; turn++) {
    const lab = await Lab.start("real");
    try {
      if (turn % 4 === 0 || turn % 4 === 3) ours.push(await timeNodeyard(lab));
      else kwoks.push(await timeKwok(lab));
    } finally {
      await lab.close();
    }
  }
  const pick = <T extends Record<keyof T, number>>(all: T[], key: keyof T): number[] => all.map((each) => each[key]);
  const ratio = (key: keyof Burst): number => medianRatio(pick(ours, key), pick(kwoks, key));
  return [
    { name: "auto-nodes: seconds from 200 pods to 200 built machines", value: median(pick(ours, "fromPods")) },
    { name: "auto-nodes: the same with kwok", value: median(pick(kwoks, "fromPods")) },
    { name: "auto-nodes: time for the burst over kwok's", value: ratio("fromPods"), atMost: 1.5 },
    { name: "auto-nodes: the same, counted from the first NodeClaim", value: ratio("fromClaims") },
    { name: "auto-nodes: the computer's processor seconds for the burst", value: median(pick(ours, "cpuSeconds")) },
    { name: "auto-nodes: the same with kwok's", value: median(pick(kwoks, "cpuSeconds")) },
    { name: "auto-nodes: writes to the host for each machine", value: median(pick(ours, "hostWrites")) },
    { name: "auto-nodes: reads from the host for each machine", value: median(pick(ours, "hostReads")) },
    { name: "auto-nodes: writes of tokens in the tenant for each machine", value: median(pick(ours, "tokens")) },
  ];
}
