import type { Config } from "@nodeyard/config/cloud-controller";
import type { EventRecorder, Informer, Log } from "@nodeyard/kube";
import type { Clusters, Metrics, Service as Process } from "@nodeyard/service";
import {
  type EndpointSlice,
  EndpointSlices,
  getNodeyardId,
  listNodeNames,
  type MachineClaim,
  MachineClaims,
  type Node,
  Nodes,
  NodeyardLabel,
  parseProviderId,
  type Service,
  Services,
  toKey,
} from "@nodeyard/types";

export const SERVICE_NAME_LABEL = "kubernetes.io/service-name";

export interface Caches {
  services: Informer<Service>;
  nodes: Informer<Node>;
  slices: Informer<EndpointSlice, "service">;
  /** Only with a claimNamespace. */
  claims?: Informer<MachineClaim, "nodeName">;
}

/** What the parts of a leading controller share. */
export interface Context extends Clusters, Caches {
  tenantName: string;
  namespace: string;
  config: Config;
  events: EventRecorder;
  log: Log;
  metrics: Metrics;
  /** The tenant's ID. `tenant` and the caches reach no other cluster. */
  cluster: string;
}

export interface Runnable {
  run(signal: AbortSignal): Promise<void>;
}

export function getServiceKey({ metadata: { namespace, labels } }: EndpointSlice): string | undefined {
  const name = labels?.[SERVICE_NAME_LABEL];
  return name && toKey({ namespace, name });
}

export function createCaches(process: Process, { claimNamespace: namespace }: Config, tenantName: string): Caches {
  const { host, tenant } = process;
  return {
    services: process.cache(tenant, Services),
    nodes: process.cache(tenant, Nodes, {
      trim: ({ metadata, spec, status: { addresses, conditions } = {} }) => ({
        metadata,
        spec,
        status: {
          addresses,
          conditions: conditions?.flatMap(({ type, status }) => (type === "Ready" ? { type, status } : [])),
        },
      }),
    }),
    slices: process.cache(tenant, EndpointSlices, {
      indexes: { service: (slice) => [getServiceKey(slice)] },
      trim: ({ metadata, addressType, endpoints }) => ({
        metadata: { ...metadata, annotations: undefined, ownerReferences: undefined },
        addressType,
        endpoints: endpoints?.map(({ nodeName, conditions }) => ({ addresses: [], nodeName, conditions })),
      }),
    }),
    claims: namespace
      ? process.cache(host, MachineClaims, {
          namespace,
          labelSelector: `${NodeyardLabel.tenant}=${tenantName}`,
          indexes: { nodeName: listNodeNames },
        })
      : undefined,
  };
}

/** The key of a Node's claim. The tenant can write any provider ID, and one outside its own namespace is not its machine. */
export function getClaimKey({ config, claims }: Pick<Context, "config" | "claims">, node: Node): string | undefined {
  const ref = parseProviderId(getNodeyardId(node) ?? "");
  if (!ref || ref.namespace !== config.claimNamespace) return undefined;
  if (ref.name === node.metadata.name) return toKey(ref);
  const claim = claims?.get(toKey(ref));
  return claim && listNodeNames(claim).includes(node.metadata.name) ? toKey(ref) : undefined;
}
