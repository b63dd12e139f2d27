import { CLUSTER_NETWORK_LABEL, getClusterNetworkLabel, NetworkAttachments, parseKey } from "@nodeyard/types";
import { add, type Amounts } from "./amounts.ts";
import type { CheckContext } from "./check-context.ts";

/** On a network that needs a device of the host, such as an SR-IOV function. */
const RESOURCE_ANNOTATION = "k8s.v1.cni.cncf.io/resourceName";

/** Returns what the networks add to the launcher's requests. */
export async function checkNetworks(context: CheckContext): Promise<Amounts> {
  const { networks = [], domain } = context.instance;
  if (domain?.devices?.interfaces?.[0]?.masquerade) {
    context.warnings.push("Under masquerade every guest has the same address, which breaks most CNIs. Use bridge.");
  }
  const requests: Amounts = {};
  for (const name of networks.flatMap(({ multus }) => multus?.networkName ?? [])) {
    const resource = await checkNetwork(context, name);
    if (resource) add(requests, { [resource]: 1 });
  }
  return requests;
}

async function checkNetwork(context: CheckContext, name: string): Promise<string | undefined> {
  const reason = "NetworkUnreachable";
  const ref = parseKey(name);
  const lister = await context.read(NetworkAttachments, { namespace: ref.namespace });
  if (!lister) return undefined;
  const network = lister.get(ref.name);
  if (!network) {
    const fix = lister.isServed
      ? "Create it, or write namespace/name of another."
      : "Install Multus, or use network: pod.";
    context.fail(reason, `The network ${name} does not exist. ${fix}`);
    return undefined;
  }

  const clusterNetwork = network.metadata.labels?.[CLUSTER_NETWORK_LABEL];
  if (clusterNetwork) {
    const label = getClusterNetworkLabel(clusterNetwork);
    const problem = `network ${name} does not reach it. Add a network config for the cluster network ${clusterNetwork} that covers this host and names its NICs.`;
    context.hostFilters.push({ reason, findProblem: ({ labels }) => (labels[label] === "true" ? undefined : problem) });
  }
  const resource = network.metadata.annotations?.[RESOURCE_ANNOTATION];
  if (resource) {
    const problem = `network ${name} does not reach it: it offers no ${resource}. Set that up on this host.`;
    context.hostFilters.push({
      reason,
      findProblem: ({ allocatable }) => (allocatable[resource] ? undefined : problem),
    });
  }
  return resource;
}
