import { CoreV1Api, KubeConfig } from "@kubernetes/client-node";
import { Lab } from "@nodeyard/lab";
import { ConfigMaps } from "@nodeyard/types";
import { compareThroughput, median, medianRatio } from "./measure.ts";
import type { Figure } from "./runner.ts";

/** ConfigMap creates through our client, against the stock one whose place it takes. */
export async function kubeClient(): Promise<Figure[]> {
  const lab = await Lab.start("simulated");
  try {
    const { client, kubeconfig } = await lab.addCluster("bench", { kind: "api-only" });
    const config = new KubeConfig();
    config.loadFromFile(kubeconfig);
    const api = config.makeApiClient(CoreV1Api);
    let count = 0;
    const next = (): { metadata: { namespace: string; name: string } } => ({
      metadata: { namespace: "default", name: `map-${count++}` },
    });

    const { ours, stock } = await compareThroughput(
      {
        ours: () => client.create(ConfigMaps, next()),
        stock: () => api.createNamespacedConfigMap({ namespace: "default", body: next() }),
      },
      { rounds: 6, callsPerRound: 256, concurrency: 16 },
    );
    return [
      { name: "kube-client: creates per second", value: median(ours) },
      { name: "kube-client: creates per second with the stock client", value: median(stock) },
      { name: "kube-client: throughput over the stock client's", value: medianRatio(ours, stock), atLeast: 2 },
    ];
  } finally {
    await lab.close();
  }
}
