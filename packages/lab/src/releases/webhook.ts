import { Services } from "@nodeyard/types";
import type { Cluster } from "../clusters/cluster.ts";
import type { Lab } from "../lab.ts";
import type { RunningService, ServiceOptions } from "../services.ts";
import { readReleaseConfig } from "./release.ts";

const NAME = "placement-webhook";

export interface WebhookRelease {
  namespace: string;
  /** The name of its two webhook configurations. */
  configuration: string;
  /** Runs what the chart's pod would: the bundle, with the chart's config and ServiceAccount. */
  start(options?: Partial<ServiceOptions>): Promise<RunningService>;
  options(): Promise<ServiceOptions>;
  upgrade(values: object | string): Promise<void>;
  uninstall(): Promise<void>;
}

/** Installs the webhook's chart with real Helm. A process takes the place of its pods. */
export async function installWebhook(
  lab: Lab,
  host: Cluster,
  values: object | string,
  namespace = "nodeyard",
): Promise<WebhookRelease> {
  const port = await lab.port();
  const ref = { namespace, name: NAME };
  const upgrade = (own: object | string): Promise<void> => host.installChart(NAME, namespace, own, `port=${port}`);
  await upgrade(values);
  // The API server then calls localhost, and still checks the certificate for the Service's name.
  await host.client.patch(Services, ref, {
    spec: {
      type: "ExternalName",
      externalName: "localhost",
      clusterIP: null,
      clusterIPs: null,
      ipFamilies: null,
      ipFamilyPolicy: null,
    },
  });
  const kubeconfig = host.writeKubeconfig({ token: await host.createToken(ref) });
  const options = async (): Promise<ServiceOptions> => ({
    kubeconfig,
    namespace,
    port,
    config: await readReleaseConfig(host, ref),
  });

  return {
    namespace,
    configuration: `${NAME}.${namespace}.nodeyard.dev`,
    upgrade,
    options,
    start: async (changes) => lab.startService(NAME, { ...(await options()), ...changes }),
    async uninstall() {
      await host.helm(["uninstall", NAME, "--namespace", namespace, "--no-hooks"]);
    },
  };
}
