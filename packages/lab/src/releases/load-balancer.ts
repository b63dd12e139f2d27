import type { Cluster } from "../clusters/cluster.ts";
import type { Lab } from "../lab.ts";
import type { LabProcess } from "../supervisor/supervisor.ts";
import { installRelease } from "./release.ts";

/** Installs cloud-controller's chart for the cluster itself, and starts the controller. The result starts a node's proxy. */
export async function installBalancer(
  lab: Lab,
  cluster: Cluster,
  values: object | string = {},
): Promise<(node: { name: string; pid?: number }) => Promise<LabProcess>> {
  const [namespace, name] = ["cloud", "cloud-controller-cloud"];
  const options = await installRelease(cluster, "cloud-controller", { namespace, name }, values);
  await lab.startService("cloud-controller", options);
  const kubeconfig = cluster.writeKubeconfig({
    token: await cluster.createToken({ namespace, name: `${name}-proxy` }),
  });
  return (node) => lab.traffic.startProxy(node, { ...options, kubeconfig });
}
