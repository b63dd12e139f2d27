// Runs Cluster API's real core controller, with its CRDs and admission webhooks.
import { mkdir, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { installDefinition } from "@nodeyard/kube";
import { issueCertificate } from "@nodeyard/service";
import { clusterScoped, type WebhookConfiguration } from "@nodeyard/types";
import type { Cluster } from "../../clusters/cluster.ts";
import { GO_GC_ENV } from "../../clusters/command.ts";
import { getKeys, getLabExpiry } from "../../clusters/credentials.ts";
import type { Lab } from "../../lab.ts";
import { LOOPBACK } from "../../ports.ts";
import type { LabProcess } from "../../supervisor/supervisor.ts";
import { obtainClusterApi } from "../../tools/cluster-api.ts";
import { until } from "../../until.ts";

export async function startClusterApi(lab: Lab, cluster: Cluster): Promise<LabProcess> {
  const { client, authority } = cluster;
  const { program, definitions, webhooks } = await obtainClusterApi();
  await Promise.all(definitions.map((definition) => installDefinition(client, definition)));

  const directory = join(lab.directory, `${cluster.name}-cluster-api`);
  const request = { commonName: "cluster-api", names: [LOOPBACK], expires: getLabExpiry(), keys: getKeys() };
  const { cert, key } = await issueCertificate(authority, request);
  await mkdir(directory);
  await Promise.all([writeFile(join(directory, "tls.crt"), cert), writeFile(join(directory, "tls.key"), key)]);
  const port = await lab.port();
  const flags = [
    `--webhook-port=${port}`,
    `--webhook-cert-dir=${directory}`,
    "--health-addr=0",
    "--diagnostics-address=0",
    "--skip-crd-migration-phases=StorageVersionMigration,CleanupManagedFields",
  ];
  const env = { ...GO_GC_ENV, KUBECONFIG: cluster.kubeconfig };
  const core = await lab.spawn(`${cluster.name}-cluster-api`, [program, ...flags], env);
  await until("Cluster API's controllers", () => core.log().includes('"Starting workers" controller="machine"'), {
    signal: lab.signal,
    timeoutMs: 120_000,
  });

  for (const configuration of webhooks) {
    const { apiVersion = "", kind = "", webhooks: hooks = [] } = configuration;
    await client.create(clusterScoped<WebhookConfiguration>(apiVersion, kind), {
      metadata: { name: "cluster-api" },
      webhooks: hooks.map((hook) => {
        const url = `https://${LOOPBACK}:${port}${hook.clientConfig.service?.path}`;
        return { ...hook, clientConfig: { url, caBundle: btoa(authority.cert) } };
      }),
    });
  }
  return core;
}
