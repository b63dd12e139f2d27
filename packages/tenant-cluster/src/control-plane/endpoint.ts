// Where machines reach the control plane.
import { isIPv4 } from "node:net";
import type { ControlPlaneSidecarConfig } from "@nodeyard/config/tenant-cluster";
import { isConditionTrue, type Node, NODE_POOL_LABEL, type Service } from "@nodeyard/types";

export interface HostPort {
  host: string;
  port: number;
}

export interface Endpoints {
  apiServer: HostPort;
  tunnel: HostPort;
}

export interface NodeAddresses {
  /** Public ones first. */
  addresses: string[];
  /** It is Ready, and no Karpenter may remove it. */
  isEligible: boolean;
}

/** So many earlier hosts stay in the certificate, for the nodes that joined through them. */
const MAX_HOSTS = 5;
const TUNNEL_PORT = 8132;

export function parseHostPort(text: string): HostPort {
  const { hostname, port } = new URL(`https://${text}`);
  return { host: hostname.replace(/^\[|\]$/g, ""), port: Number(port || 443) };
}

export function readNodeAddresses(node: Node): NodeAddresses {
  const listAddresses = (wanted: string): string[] =>
    (node.status?.addresses ?? []).flatMap(({ type, address }) => (type === wanted && isIPv4(address) ? address : []));
  return {
    addresses: [...listAddresses("ExternalIP"), ...listAddresses("InternalIP")],
    isEligible: isConditionTrue(node, "Ready") && !node.metadata.labels?.[NODE_POOL_LABEL],
  };
}

/** Gives the reason if there is none. Nodes keep the host that they joined, so `previous` stays while it exists. */
export function findEndpoints(
  { endpoint, tunnelEndpoint }: Pick<ControlPlaneSidecarConfig, "endpoint" | "tunnelEndpoint">,
  service: Service | undefined,
  nodes: NodeAddresses[],
  previous?: string,
): Endpoints | string {
  const getPort = (portName: string): number | undefined => {
    const port = service?.spec?.ports?.find(({ name }) => name === portName);
    return service?.spec?.type === "NodePort" ? port?.nodePort : port?.port;
  };
  const host = findServiceHost(service, nodes, previous);
  const port = getPort("https");
  const apiServer = endpoint ? parseHostPort(endpoint) : host && port && { host, port };
  if (!apiServer) return describeMissingHost(service);
  const tunnel = { host: apiServer.host, port: getPort("konnectivity") ?? TUNNEL_PORT };
  return { apiServer, tunnel: tunnelEndpoint ? parseHostPort(tunnelEndpoint) : tunnel };
}

function findServiceHost(service: Service | undefined, nodes: NodeAddresses[], previous = ""): string | undefined {
  switch (service?.spec?.type) {
    case "LoadBalancer": {
      const ingress = service.status?.loadBalancer?.ingress ?? [];
      const hosts = ingress.flatMap(({ ip = "", hostname }) => (isIPv4(ip) ? ip : (hostname ?? [])));
      return hosts.includes(previous) ? previous : hosts[0];
    }
    case "NodePort":
      return nodes.some(({ addresses }) => addresses.includes(previous))
        ? previous
        : nodes.find(({ isEligible, addresses }) => isEligible && addresses.length > 0)?.addresses[0];
    default:
      return service?.spec?.clusterIPs?.find((address) => isIPv4(address));
  }
}

function describeMissingHost(service: Service | undefined): string {
  switch (service?.spec?.type) {
    case "LoadBalancer":
      return "The host has given the control plane's Service no address yet. If it has no load balancer, set controlPlane.service.spec.type to NodePort, or set controlPlane.endpoint.";
    case "NodePort":
      return "No Ready node of the host that Karpenter does not own has an IPv4 address. Set controlPlane.endpoint.";
    default:
      return "The control plane's Service is missing, or has no IPv4 address. Upgrade the release, or set controlPlane.endpoint.";
  }
}

export function addHost(hosts: string[] | undefined, host: string): string[] {
  return [...new Set([host, ...(hosts ?? [])])].slice(0, MAX_HOSTS);
}
