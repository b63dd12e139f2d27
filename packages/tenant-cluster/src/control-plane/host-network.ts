import { lookup } from "node:dns/promises";
import type { ControlPlaneSidecarConfig } from "@nodeyard/config/tenant-cluster";
import { type Client, hasCode } from "@nodeyard/kube";
import { clusterScoped, getErrorMessage, type KubeObject, Nodes, type Service } from "@nodeyard/types";
import type { Endpoint, TenantSettings } from "../tenant/settings.ts";
import { findEndpoints, type HostPort, type NodeAddresses, readNodeAddresses } from "./endpoint.ts";
import { describeClashes, type HostRange } from "./ranges.ts";

const ServiceCidrs = clusterScoped<KubeObject & { spec?: { cidrs?: string[] } }>("networking.k8s.io/v1", "ServiceCIDR");

/** Every tenant of the host lists its nodes, so none does it often. */
const MAX_AGE_MS = 300_000;

export interface NetworkState extends Pick<TenantSettings, "endpoints"> {
  /** The API server's, also if it does not resolve. */
  host?: string;
  problems: { reason: string; message: string }[];
}

/** Finds the endpoints, and what in the host's network is in their way. */
export class HostNetwork {
  private cached?: { at: number; nodes: NodeAddresses[]; ranges: HostRange[] };

  constructor(
    private readonly host: Client,
    private readonly config: ControlPlaneSidecarConfig,
  ) {}

  async observe(service: Service | undefined, previous: string | undefined): Promise<NetworkState> {
    const { nodes, ranges } = await this.readHost();
    const ownAddress: HostRange = { range: service?.spec?.clusterIP ?? "", use: "Services" };
    const listClashes = (addresses: string[]): NetworkState["problems"] =>
      describeClashes(this.config.network, [...ranges, ownAddress], addresses).map((message) => ({
        reason: "RangeClash",
        message,
      }));
    const fail = (message: string, host?: string): NetworkState => ({
      host,
      problems: [{ reason: "NoEndpoint", message }, ...listClashes([])],
    });

    const found = findEndpoints(this.config, service, nodes, previous);
    if (typeof found === "string") {
      // A node may become Ready at any moment.
      if (service?.spec?.type === "NodePort") this.cached = undefined;
      return fail(found);
    }
    const { host } = found.apiServer;
    try {
      const [apiServer, tunnel] = await Promise.all([resolve(found.apiServer), resolve(found.tunnel)]);
      return { host, endpoints: { apiServer, tunnel }, problems: listClashes(apiServer.addresses) };
    } catch (error) {
      const fix =
        "The tenant's Service kubernetes needs its address. Add it to controlPlane.statefulSet.hostAliases if the host's DNS will not have it.";
      return fail(`The endpoint does not resolve on the host: ${getErrorMessage(error)}. ${fix}`, host);
    }
  }

  private async readHost(): Promise<{ nodes: NodeAddresses[]; ranges: HostRange[] }> {
    if (this.cached && performance.now() - this.cached.at < MAX_AGE_MS) return this.cached;
    // Hosts before 1.33 do not serve them.
    const cidrs = await this.host
      .list(ServiceCidrs)
      .catch((error: unknown) => (hasCode(error, 404) ? [] : Promise.reject(error)));
    const ranges = cidrs
      .flatMap(({ spec }) => spec?.cidrs ?? [])
      .map((range): HostRange => ({ range, use: "Services" }));
    const nodes: NodeAddresses[] = [];
    for await (const { items } of this.host.listPages(Nodes, { pageSize: 100 })) {
      for (const node of items) {
        const entry = readNodeAddresses(node);
        nodes.push(entry);
        ranges.push(...(node.spec?.podCIDRs ?? []).map((range): HostRange => ({ range, use: "pods" })));
        ranges.push(...entry.addresses.map((range): HostRange => ({ range, use: "nodes" })));
      }
    }
    this.cached = { at: performance.now(), nodes, ranges };
    return this.cached;
  }
}

async function resolve(endpoint: HostPort): Promise<Endpoint> {
  const found = await lookup(endpoint.host, { all: true, family: 4 });
  return { ...endpoint, addresses: [...new Set(found.map(({ address }) => address))].sort() };
}
