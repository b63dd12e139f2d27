import { type Cluster, Lab, until } from "@nodeyard/lab";
import { type Pod, Pods } from "@nodeyard/types";
import { compareThroughput, median, medianRatio, readPeakMemoryMiB } from "./measure.ts";
import type { Figure } from "./runner.ts";
import { addApiServer, addConstantWebhook, addPlacementWebhook, NAMESPACE } from "./webhook-candidates.ts";
import { addCompiledPolicy } from "./webhook-policies.ts";

const POD: Pod = {
  metadata: {
    namespace: NAMESPACE,
    name: "web",
    labels: { app: "web", tier: "front" },
    annotations: { "example.org/owner": "team-a" },
  },
  spec: {
    containers: [
      {
        name: "web",
        image: "registry.example/web:1.4.2",
        ports: [{ name: "http", containerPort: 8080 }],
        env: [{ name: "MODE", value: "production" }],
        resources: { requests: { cpu: "100m", memory: "128Mi" }, limits: { memory: "256Mi" } },
        readinessProbe: { httpGet: { path: "/ready", port: "http" } },
      },
    ],
  },
};

/** One dry-run create. A wrong answer stops the benchmark, because a fast wrong answer would win it. */
function buildPodCreator({ client, name }: Cluster, pool: string | undefined): () => Promise<true> {
  return async () => {
    const { spec } = await client.create(Pods, POD, { dryRun: true });
    if (spec?.nodeSelector?.pool !== pool)
      throw new Error(`${name} gave the selector ${JSON.stringify(spec?.nodeSelector)}`);
    return true;
  };
}

/** Pod creates through real API servers, 16 at once. */
export async function webhook(): Promise<Figure[]> {
  const lab = await Lab.start("simulated");
  try {
    const add = (name: string): Promise<Cluster> => addApiServer(lab, name);
    const [none, once, reinvoked, bare, one, thousand] = await Promise.all([
      add("none"),
      add("once"),
      add("reinvoked"),
      add("bare"),
      add("one"),
      add("thousand"),
    ]);
    const [onePid, thousandPid] = await Promise.all([
      addPlacementWebhook(lab, one, 1),
      addPlacementWebhook(lab, thousand, 1000),
      addCompiledPolicy(lab, once, "Never"),
      addCompiledPolicy(lab, reinvoked, "IfNeeded"),
      addConstantWebhook(lab, bare),
    ]);
    const candidates = {
      none: buildPodCreator(none, undefined),
      once: buildPodCreator(once, "a"),
      reinvoked: buildPodCreator(reinvoked, "a"),
      bare: buildPodCreator(bare, "a"),
      one: buildPodCreator(one, "a"),
      thousand: buildPodCreator(thousand, "a"),
    };
    for (const [name, create] of Object.entries(candidates)) await until(`admission on ${name}`, create);

    await compareThroughput(candidates, { rounds: 0, callsPerRound: 1500, concurrency: 16 });
    const rates = await compareThroughput(candidates, { rounds: 15, callsPerRound: 600, concurrency: 16 });
    return [
      {
        name: "webhook: throughput over a bare express webhook's",
        value: medianRatio(rates.one, rates.bare),
        atLeast: 0.85,
      },
      { name: "webhook: cost of 1,000 policies over one", value: medianRatio(rates.one, rates.thousand), atMost: 1.2 },
      { name: "webhook: peak RSS in MiB", value: readPeakMemoryMiB(onePid), atMost: 100 },
      { name: "webhook: peak RSS in MiB with 1,000 policies", value: readPeakMemoryMiB(thousandPid) },
      { name: "webhook: creates per second with no admission", value: median(rates.none) },
      { name: "webhook: creates per second with a MutatingAdmissionPolicy", value: median(rates.reinvoked) },
      {
        name: "webhook: the policy's throughput over the bare webhook's",
        value: medianRatio(rates.reinvoked, rates.bare),
      },
      { name: "webhook: creates per second with a policy that is not reinvoked", value: median(rates.once) },
      { name: "webhook: that policy's throughput over the bare webhook's", value: medianRatio(rates.once, rates.bare) },
      { name: "webhook: creates per second with a bare express webhook", value: median(rates.bare) },
      { name: "webhook: creates per second with placement-webhook", value: median(rates.one) },
    ];
  } finally {
    await lab.close();
  }
}
