import type { Cluster } from "../clusters/cluster.ts";
import { installClusterDns } from "../clusters/dns.ts";
import type { Lab } from "../lab.ts";
import type { RealMachine } from "../machines/real/hypervisor.ts";
import { BRIDGE, GATEWAY, PREFIX_LENGTH } from "../machines/real/network.ts";
import { LoadBalancerStandIn } from "../stand-ins/load-balancer.ts";
import { runLocalVolumes } from "../stand-ins/local-volumes.ts";

const SERVICE_PREFIX = "10.112";
const DNS_ADDRESS = `${SERVICE_PREFIX}.0.10`;

/** Neither clashes with a tenant's default. */
export const HOST_RANGES = { podCIDR: "172.20.0.0/16", serviceCIDR: `${SERVICE_PREFIX}.0.0/16` };

export interface HostingCluster {
  host: Cluster;
  node: RealMachine;
  loadBalancer: LoadBalancerStandIn;
}

/** A cluster of one real node, with what a managed one has: Services, DNS, volumes and load balancers. */
export async function startHostingCluster(lab: Lab, imagesPublished: Promise<unknown>): Promise<HostingCluster> {
  const host = await lab.addCluster("host", {
    servicePrefix: SERVICE_PREFIX,
    controllerManagerFlags: { "cluster-cidr": HOST_RANGES.podCIDR },
  });
  const kubeletFlags = { "cluster-dns": DNS_ADDRESS, "cluster-domain": "cluster.local" };
  // Its pods' share of the cores grows with this. With more, starting pods starve containerd.
  const resources = { cpu: 4, memory: "16Gi" };
  const node = (await lab.addNode(host, "host-1", { resources, kubeletFlags, usesRegistry: true })) as RealMachine;
  const loadBalancer = new LoadBalancerStandIn(host.client, node, lab.log);
  lab.run((signal) => loadBalancer.run(signal));
  lab.run((signal) => runLocalVolumes(host.client, node, lab.log, signal));
  await Promise.all([lab.traffic.connect(host, node), separateNetworks(lab, node), imagesPublished]);
  await installClusterDns(host, DNS_ADDRESS);
  return { host, node, loadBalancer };
}

/** The host's pods cannot call machines, and machines reach those pods only at a load balancer or a NodePort. The gateway reaches all. */
async function separateNetworks({ traffic }: Lab, node: RealMachine): Promise<void> {
  const fromPods = `iptables -A FORWARD -s ${HOST_RANGES.podCIDR} -m conntrack --ctstate NEW`;
  await node.exec(
    "sh",
    "-ec",
    `${fromPods} -d ${GATEWAY} -j ACCEPT; ${fromPods} -d ${GATEWAY}/${PREFIX_LENGTH} -j REJECT`,
  );
  await traffic.runOutside("ip", "route", "add", HOST_RANGES.serviceCIDR, "via", node.address);
  for (const range of Object.values(HOST_RANGES))
    await traffic.runOutside("ip", "rule", "add", "iif", BRIDGE, "to", range, "prohibit");
}
