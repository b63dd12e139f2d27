import type { Cluster } from "../clusters/cluster.ts";
import type { ServiceOptions } from "../services.ts";
import { installRelease } from "./release.ts";

/** Installs node-syncer's chart in a namespace of the tenant's name. The result starts either of its services. */
export async function installSyncer(
  host: Cluster,
  tenant: Cluster,
  namespace: string,
  values: object,
): Promise<ServiceOptions> {
  const options = await installRelease(host, "node-syncer", { namespace, name: `node-syncer-${namespace}` }, values);
  return { ...options, tenantKubeconfig: tenant.kubeconfig };
}
