import { type ObjectRef, readSecretText, Secrets } from "@nodeyard/types";
import type { Cluster } from "../clusters/cluster.ts";
import type { ServiceOptions } from "../services.ts";

/**
 * Installs a chart with real Helm. The result starts its service as its pod would: with
 * the chart's config and ServiceAccount, which are both called `name`.
 */
export async function installRelease(
  host: Cluster,
  chart: string,
  { namespace, name = chart }: { namespace: string; name?: string },
  values: object | string,
): Promise<ServiceOptions> {
  await host.installChart(chart, namespace, values);
  const kubeconfig = host.writeKubeconfig({ token: await host.createToken({ namespace, name }) });
  return { namespace, kubeconfig, config: await readReleaseConfig(host, { namespace, name }) };
}

export async function readReleaseConfig(host: Cluster, release: ObjectRef): Promise<string | undefined> {
  const secret = await host.client.get(Secrets, release);
  return secret && readSecretText(secret, "values.yaml");
}
