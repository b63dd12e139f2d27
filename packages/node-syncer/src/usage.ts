import type { Client, Informer, Scope } from "@nodeyard/kube";
import type { Service, SharedNodes } from "@nodeyard/service";
import {
  formatSelector,
  isDaemonPod,
  isFinished,
  matchesSelector,
  type Pod,
  podRequests,
  Pods,
  type ResourceList,
  sumResources,
} from "@nodeyard/types";

export type PodCache = Informer<Pod, "node">;

/** The node that a pod keeps in use. A DaemonSet's pods follow the nodes, so they must not hold them. */
function nodeUsedBy(pod: Pod): string | undefined {
  return isFinished(pod) || isDaemonPod(pod) ? undefined : pod.spec?.nodeName;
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

/** Which nodes the tenant's pods are on, in either cluster, and what everyone else's pods take there. */
export class Usage {
  private readonly sources: { client: Client; scope: Scope; cache: PodCache }[];
  private readonly others?: PodCache;

  constructor(service: Service, { tenant, podMapping, mode, subtractOtherPods }: SharedNodes) {
    const cache = (client: Client, scope: Scope, trim: (pod: Pod) => Pod): PodCache =>
      service.cache(client, Pods, { ...scope, trim, pageSize: 200, indexes: { node: (pod) => [pod.spec?.nodeName] } });
    const places = [
      { client: service.tenant, scope: {} },
      {
        client: service.host,
        scope: { namespace: tenant.namespace, labelSelector: formatSelector(podMapping.selector) },
      },
    ];
    const dependsOnUse = mode !== "all" && mode !== "selector";
    this.sources = (dependsOnUse ? places : []).map((place) => ({
      ...place,
      cache: cache(place.client, place.scope, (pod) => slim(pod, nodeUsedBy(pod))),
    }));

    if (!subtractOtherPods) return;
    const fieldSelector = "spec.nodeName!=,status.phase!=Succeeded,status.phase!=Failed";
    this.others = cache(service.host, { fieldSelector }, (pod) => {
      const isOurs =
        pod.metadata.namespace === tenant.namespace && matchesSelector(podMapping.selector, pod.metadata.labels);
      return isOurs || !pod.spec ? slim(pod) : slim(pod, pod.spec.nodeName, podRequests(pod.spec));
    });
  }

  get caches(): PodCache[] {
    return [...this.sources.map(({ cache }) => cache), ...(this.others ? [this.others] : [])];
  }

  isUsed(nodeName: string): boolean {
    return this.sources.some(({ cache }) => cache.lookUp("node", nodeName).length > 0);
  }

  /** Asks both API servers, whatever the caches say. Rejects if either does not answer. */
  async isUsedNow(nodeName: string, timeoutMs: number): Promise<boolean> {
    const query = { fieldSelector: `spec.nodeName=${nodeName}`, timeoutMs };
    const lists = await Promise.all(this.sources.map(({ client, scope }) => client.list(Pods, { ...scope, ...query })));
    return lists.flat().some(nodeUsedBy);
  }

  takenByOthers(nodeName: string): ResourceList | undefined {
    return this.others && sumResources(this.others.lookUp("node", nodeName).map(({ spec }) => spec?.overhead ?? {}));
  }
}
