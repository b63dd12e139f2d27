import { CLUSTER_NETWORK_LABEL, getClusterNetworkLabel, NetworkAttachments, parseKey } from "@nodeyard/types";
import { add, type Amounts } from "./amounts.ts";
import type { Inspection } from "./inspection.ts";

/** On a network that needs a device of the host, such as an SR-IOV function. */
const RESOURCE_ANNOTATION = "k8s.v1.cni.cncf.io/resourceName";

/** Gives what the networks add to the launcher's requests. */
export async function checkNetworks(inspection: Inspection): Promise<Amounts> {
  const { networks = [], domain } = inspection.instance;
  if (domain?.devices?.interfaces?.[0]?.masquerade) {
    inspection.warnings.push("Under masquerade every guest has the same address, which breaks most CNIs. Use bridge.");
  }
  const requests: Amounts = {};
  for (const name of networks.flatMap(({ multus }) => multus?.networkName ?? [])) {
    const resource = await checkNetwork(inspection, name);
    if (resource) add(requests, { [resource]: 1 });
  }
  return requests;
}

async function checkNetwork(inspection: Inspection, name: string): Promise<string | undefined> {
  const reason = "NetworkUnreachable";
  const ref = parseKey(name);
  const shelf = await inspection.read(NetworkAttachments, { namespace: ref.namespace });
  if (!shelf) return undefined;
  const network = shelf.get(ref.name);
  if (!network) {
    const mend = shelf.isServed
      ? "Create it, or write namespace/name of another."
      : "Install Multus, or use network: pod.";
    inspection.fail(reason, `The network ${name} does not exist. ${mend}`);
    return undefined;
  }

  const carrier = network.metadata.labels?.[CLUSTER_NETWORK_LABEL];
  if (carrier) {
    const label = getClusterNetworkLabel(carrier);
    const fault = `network ${name} does not reach it. Add a network config for the cluster network ${carrier} that covers this host and names its NICs.`;
    inspection.rules.push({ reason, faultOf: ({ labels }) => (labels[label] === "true" ? undefined : fault) });
  }
  const resource = network.metadata.annotations?.[RESOURCE_ANNOTATION];
  if (resource) {
    const fault = `network ${name} does not reach it: it offers no ${resource}. Set that up on this host.`;
    inspection.rules.push({ reason, faultOf: ({ allocatable }) => (allocatable[resource] ? undefined : fault) });
  }
  return resource;
}
