import type { Client, Informer, Scope } from "@nodeyard/kube";
import type { Service, SharedNodes } from "@nodeyard/service";
import {
  formatSelector,
  matchesSelector,
  type Pod,
  podRequests,
  Pods,
  type ResourceList,
  sumResources,
  VClusterAnnotation,
} from "@nodeyard/types";

export type PodCache = Informer<Pod, "node">;

export interface NodeUse {
  /** The host has admitted these. */
  hasHostPods: boolean;
  /** These may be no more than the tenant's wish. */
  hasTenantPods: boolean;
}

// Which pods keep a node in use is vCluster's rule exactly, or it would make a fake node in place of one that is
// withdrawn. So a finished pod counts, and a DaemonSet's does not: it follows the nodes, and must not hold them.
function findNodeOfTenantPod({ metadata, spec }: Pod): string | undefined {
  const isDaemon = metadata.ownerReferences?.some(
    ({ apiVersion, kind }) => apiVersion === "apps/v1" && kind === "DaemonSet",
  );
  return isDaemon ? undefined : spec?.nodeName;
}

function findNodeOfHostPod({ metadata, spec }: Pod): string | undefined {
  return metadata.annotations?.[VClusterAnnotation.ownerSetKind] === "DaemonSet" ? undefined : spec?.nodeName;
}

export function scopeOfHostPods({ tenant, podMapping }: SharedNodes): Scope {
  return { namespace: tenant.namespace, labelSelector: formatSelector(podMapping.selector) };
}

/** A host pod carries the tenant's tokens in its annotations, so no more than this is cached. */
function slim(
  { metadata: { name, namespace, uid, resourceVersion } }: Pod,
  nodeName?: string,
  overhead?: ResourceList,
): Pod {
  return {
    metadata: { name, namespace, uid, resourceVersion },
    spec: { nodeName, containers: [], overhead: overhead as Record<string, string> },
  };
}

interface PodSource {
  client: Client;
  scope: Scope;
  findNode: (pod: Pod) => string | undefined;
  cache: PodCache;
}

/** Which nodes the tenant's pods are on, in either cluster, and what everyone else's pods take there. */
export class Usage {
  private readonly inTenant: PodSource;
  private readonly onHost: PodSource;
  private readonly others?: PodCache;

  constructor(service: Service, settings: SharedNodes) {
    const { tenant, podMapping, subtractOtherPods } = settings;
    const cache = (client: Client, scope: Scope, trim: (pod: Pod) => Pod): PodCache =>
      service.cache(client, Pods, { ...scope, trim, pageSize: 200, indexes: { node: (pod) => [pod.spec?.nodeName] } });
    const source = (client: Client, scope: Scope, findNode: PodSource["findNode"]): PodSource => ({
      client,
      scope,
      findNode,
      cache: cache(client, scope, (pod) => slim(pod, findNode(pod))),
    });
    this.inTenant = source(service.tenant, {}, findNodeOfTenantPod);
    this.onHost = source(service.host, scopeOfHostPods(settings), findNodeOfHostPod);

    if (!subtractOtherPods) return;
    const fieldSelector = "spec.nodeName!=,status.phase!=Succeeded,status.phase!=Failed";
    this.others = cache(service.host, { fieldSelector }, (pod) => {
      const isOurs =
        pod.metadata.namespace === tenant.namespace && matchesSelector(podMapping.selector, pod.metadata.labels);
      return isOurs || !pod.spec ? slim(pod) : slim(pod, pod.spec.nodeName, podRequests(pod.spec));
    });
  }

  get caches(): PodCache[] {
    return [this.inTenant.cache, this.onHost.cache, ...(this.others ? [this.others] : [])];
  }

  getUse(nodeName: string): NodeUse {
    const hasPods = ({ cache }: PodSource): boolean => cache.lookUp("node", nodeName).length > 0;
    return { hasHostPods: hasPods(this.onHost), hasTenantPods: hasPods(this.inTenant) };
  }

  /** Asks both API servers, whatever the caches say. Rejects if either does not answer. */
  async fetchUse(nodeName: string, timeoutMs: number): Promise<NodeUse> {
    const query = { fieldSelector: `spec.nodeName=${nodeName}`, timeoutMs };
    const hasPods = async ({ client, scope, findNode }: PodSource): Promise<boolean> =>
      (await client.list(Pods, { ...scope, ...query })).some(findNode);
    const [hasHostPods, hasTenantPods] = await Promise.all([hasPods(this.onHost), hasPods(this.inTenant)]);
    return { hasHostPods, hasTenantPods };
  }

  takenByOthers(nodeName: string): ResourceList | undefined {
    return this.others && sumResources(this.others.lookUp("node", nodeName).map(({ spec }) => spec?.overhead ?? {}));
  }
}
