import { isIP } from "node:net";
import type { SharedNodesSettings } from "@nodeyard/config/shared-nodes";
import type { Informer } from "@nodeyard/kube";
import type { Service as Process } from "@nodeyard/service";
import {
  getKubeletHostname,
  isVisible,
  KUBELET_SERVICE_ANNOTATION,
  KUBELET_SERVICE_LABEL,
} from "@nodeyard/shared-nodes";
import {
  formatSelector,
  isConditionTrue,
  type KubeObject,
  matchesSelector,
  type Node,
  Nodes,
  type ObjectMeta,
  type ObjectRef,
  PersistentVolumeClaims,
  type Pod,
  Pods,
  type Resource,
  type Service,
  Services,
  toKey,
} from "@nodeyard/types";

/** One object under its two identities. */
export interface NameMapping {
  host: { name: string; uid: string };
  tenant: { namespace: string; name: string; uid?: string };
}

export interface HostPod extends KubeObject {
  names?: NameMapping;
  spec?: Pod["spec"];
  isRunning?: boolean;
}

export interface HostNode extends KubeObject {
  address?: string;
  port?: number;
  isReady?: boolean;
}

/** What the filters need to know: which of the host's names are this tenant's, and what it calls them. */
export interface NameLookup {
  hostNamespace: string;
  findPod(hostName: string): NameMapping | undefined;
  findClaim(hostName: string): NameMapping | undefined;
}

const NAME = /^[a-z0-9][a-z0-9.-]*$/;

/** Only checked names come out, so they can be written into any format as they are. */
function findNameMapping(
  { name, uid = "", annotations = {} }: ObjectMeta,
  mapping: SharedNodesSettings["podMapping"],
): NameMapping | undefined {
  const [namespace = "", tenantName = "", tenantUid = ""] = [
    mapping.namespaceAnnotation,
    mapping.nameAnnotation,
    mapping.uidAnnotation,
  ].map((key) => annotations[key]);
  if (!NAME.test(namespace) || !NAME.test(tenantName)) return undefined;
  return {
    host: { name, uid },
    tenant: { namespace, name: tenantName, uid: NAME.test(tenantUid) ? tenantUid : undefined },
  };
}

/** The tenant's part of the host, learned from the host alone: the tenant can write whatever it likes in its own cluster. */
export class HostCache implements NameLookup {
  readonly hostNamespace: string;
  private readonly pods: Informer<HostPod, "node" | "tenantKey">;
  private readonly claims: Informer<HostPod>;
  private readonly nodes: Informer<HostNode, "hostname">;
  private readonly services?: Informer<Service, "ip">;

  constructor(
    service: Process,
    private readonly settings: SharedNodesSettings,
  ) {
    const { tenant, podMapping, kubeletProxy } = settings;
    const scope = { namespace: tenant.namespace, labelSelector: formatSelector(podMapping.selector) };
    this.hostNamespace = tenant.namespace;
    // A host pod carries tokens in its annotations and environment, so nothing of it is kept but names.
    const trim = ({ metadata, spec, status }: Pod): HostPod => {
      const { name, namespace, uid, resourceVersion } = metadata;
      const names = (containers: { name: string }[] = []): { name: string }[] =>
        containers.map((c) => ({ name: c.name }));
      const lists = {
        containers: names(spec?.containers),
        initContainers: names(spec?.initContainers),
        ephemeralContainers: names(spec?.ephemeralContainers),
      };
      const mapping = findNameMapping(metadata, podMapping);
      return {
        metadata: { name, namespace, uid, resourceVersion },
        names: mapping,
        spec: { nodeName: spec?.nodeName, ...lists },
        isRunning: status?.phase === "Running",
      };
    };
    this.pods = service.cache<HostPod, "node" | "tenantKey">(service.host, Pods, {
      ...scope,
      trim,
      indexes: { node: ({ spec }) => [spec?.nodeName], tenantKey: ({ names: twin }) => [twin && toKey(twin.tenant)] },
    });
    // They carry the same marks as pods, and are trimmed alike.
    const claims = PersistentVolumeClaims as Resource<KubeObject> as Resource<HostPod>;
    this.claims = service.cache<HostPod>(service.host, claims, { ...scope, trim, optionalOn: [403] });
    this.nodes = service.cache<HostNode, "hostname">(service.host, Nodes, {
      pageSize: 100,
      trim: trimNode,
      indexes: { hostname: ({ metadata }) => [getKubeletHostname(metadata.name, kubeletProxy.domain)] },
    });
    if (!kubeletProxy.byIP) return;
    this.services = service.cache(service.host, Services, {
      namespace: service.flags.namespace,
      labelSelector: `${KUBELET_SERVICE_LABEL}=${tenant.name}`,
      indexes: { ip: ({ spec }) => [spec?.clusterIP] },
    });
  }

  get hasSynced(): boolean {
    return [this.pods, this.claims, this.nodes, this.services].every((cache) => cache?.hasSynced ?? true);
  }

  findPod(hostName: string): NameMapping | undefined {
    return this.pods.get(`${this.hostNamespace}/${hostName}`)?.names;
  }

  findClaim(hostName: string): NameMapping | undefined {
    return this.claims.get(`${this.hostNamespace}/${hostName}`)?.names;
  }

  listPodsOnNode(nodeName: string): HostPod[] {
    return this.pods.byIndex("node", nodeName);
  }

  findHostPods(tenantPod: ObjectRef): HostPod[] {
    return this.pods.byIndex("tenantKey", toKey(tenantPod));
  }

  listServiceAddresses(): string[] {
    return (this.services?.list() ?? []).flatMap(({ spec }) =>
      spec?.clusterIP && isIP(spec.clusterIP) ? spec.clusterIP : [],
    );
  }

  /** The node that an address stands for, if the tenant may see it. */
  findNodeByAddress(address: string): HostNode | undefined {
    const byService = this.services?.byIndex("ip", address)[0]?.metadata.annotations?.[KUBELET_SERVICE_ANNOTATION];
    const node = this.nodes.byIndex("hostname", address)[0] ?? this.nodes.get(byService ?? address);
    if (!node) return undefined;
    const { mode, nodeSelector } = this.settings;
    const isShown = isVisible(mode, {
      isUsed: false,
      matchesSelector: matchesSelector(nodeSelector, node.metadata.labels),
    });
    return isShown || this.listPodsOnNode(node.metadata.name).length > 0 ? node : undefined;
  }

  /** Whether the tenant's Node has this one's true size. */
  isShownAsReal({ metadata }: HostNode): boolean {
    const { mode, nodeSelector } = this.settings;
    const node = { isUsed: true, matchesSelector: matchesSelector(nodeSelector, metadata.labels) };
    return mode !== "fake" && isVisible(mode, node);
  }
}

function trimNode(node: Node): HostNode {
  const { name, uid, resourceVersion, labels } = node.metadata;
  const { addresses = [], daemonEndpoints } = node.status ?? {};
  const [reachable] = ["InternalIP", "ExternalIP", "Hostname"].flatMap((kind) =>
    addresses.filter(({ type }) => type === kind),
  );
  const port = daemonEndpoints?.kubeletEndpoint?.Port || 10_250;
  return {
    metadata: { name, uid, resourceVersion, labels },
    address: reachable?.address,
    port,
    isReady: isConditionTrue(node, "Ready"),
  };
}
