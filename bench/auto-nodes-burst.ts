// The same burst of pods, through nodeyard and through Karpenter's own kwok provider. No node registers in either.
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { Informer, installDefinition } from "@nodeyard/kube";
import {
  AutoNodesEnvironment,
  BRIDGE_SOURCE,
  BUSYBOX_IMAGE,
  type Cluster,
  Lab,
  runGo,
  SMALL,
  until,
} from "@nodeyard/lab";
import {
  clusterScoped,
  type CustomResourceDefinition,
  isConditionTrue,
  NodeClaims,
  NodePools,
  Pods,
} from "@nodeyard/types";
import { parse } from "yaml";
import { median, medianRatio, runInParallel } from "./measure.ts";
import type { Figure } from "./runner.ts";

const MACHINES = 200;
const ROUNDS = 3;
const KARPENTER = "sigs.k8s.io/karpenter";

interface Times {
  fromPods: number;
  fromClaims: number;
}

async function timeBurst(lab: Lab, { client }: Cluster): Promise<Times> {
  await until("the NodePool", async () =>
    isConditionTrue((await client.get(NodePools, { name: "burst" })) ?? {}, "Ready"),
  );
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

  const started = performance.now();
  const spec = { containers: [{ name: "app", image: BUSYBOX_IMAGE, resources: { requests: { cpu: "1500m" } } }] };
  await runInParallel(Array.from({ length: MACHINES }), (_, index) =>
    client.create(Pods, { metadata: { namespace: "default", name: `pod-${index}` }, spec }),
  );
  await until("the burst", () => launched.size >= MACHINES, { timeoutMs: 180_000, signal: lab.signal });
  return { fromPods: (lastLaunch - started) / 1000, fromClaims: (lastLaunch - firstClaim) / 1000 };
}

async function timeNodeyard(lab: Lab): Promise<Times> {
  const env = await AutoNodesEnvironment.start(lab);
  await env.applyProvider("burst", [{ name: "small", resources: SMALL }]);
  env.cloud.behaviours.set("burst", () => ({ staysOff: true }));
  await env.startShim({ privateNodes: { autoNodes: [{ provider: "burst", dynamic: [{ name: "burst" }] }] } }, {});
  return timeBurst(lab, env.tenant);
}

async function timeKwok(lab: Lab): Promise<Times> {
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
  return timeBurst(lab, tenant);
}

/** kwok listens on every interface, so it runs only in the real tier, which has a network of its own. */
export async function measureBurst(): Promise<Figure[]> {
  const [ours, kwoks]: [Times[], Times[]] = [[], []];
  for (let turn = 0; turn < 2 * ROUNDS; turn++) {
    const isOurs = turn % 4 === 0 || turn % 4 === 3;
    const lab = await Lab.start("real");
    (isOurs ? ours : kwoks).push(await (isOurs ? timeNodeyard : timeKwok)(lab).finally(() => lab.close()));
  }
  const pickSpan = (all: Times[], span: keyof Times): number[] => all.map((times) => times[span]);
  const ratio = (span: keyof Times): number => medianRatio(pickSpan(ours, span), pickSpan(kwoks, span));
  return [
    { name: "auto-nodes: seconds from 200 pods to 200 launched machines", value: median(pickSpan(ours, "fromPods")) },
    { name: "auto-nodes: the same with kwok", value: median(pickSpan(kwoks, "fromPods")) },
    { name: "auto-nodes: time for the burst over kwok's", value: ratio("fromPods"), atMost: 1.25 },
    { name: "auto-nodes: the same, counted from the first NodeClaim", value: ratio("fromClaims") },
  ];
}
