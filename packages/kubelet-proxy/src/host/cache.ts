import { isIP } from "node:net";
import type { SharedNodesSettings } from "@nodeyard/config/shared-nodes";
import type { Informer } from "@nodeyard/kube";
import type { Service as Process } from "@nodeyard/service";
import {
  getHostScope,
  getKubeletHostname,
  getKubeletServiceNode,
  getKubeletServiceScope,
  HOST_NODE_PAGE_SIZE,
} from "@nodeyard/shared-nodes";
import {
  type KubeObject,
  Nodes,
  type ObjectRef,
  PersistentVolumeClaims,
  type Pod,
  Pods,
  type Resource,
  type Service,
  Services,
  toKey,
} from "@nodeyard/types";
import type { NameLookup, NameMapping } from "./name-mapping.ts";
import { canReachKubelet, canSeeMachineSize, type HostNode, trimHostNode } from "./nodes.ts";
import { type HostPod, trimHostPod } from "./pods.ts";

/** The tenant's pods, claims and nodes. All are read from the host, because the tenant's own cluster is not trusted. */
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
    const { tenant, kubeletProxy } = settings;
    const scope = getHostScope(settings);
    const trim = (pod: Pod): HostPod => trimHostPod(pod, settings);
    this.hostNamespace = tenant.namespace;
    this.pods = service.cache<HostPod, "node" | "tenantKey">(service.host, Pods, {
      ...scope,
      trim,
      indexes: { node: ({ spec }) => [spec?.nodeName], tenantKey: ({ names }) => [names && toKey(names.tenant)] },
    });
    // Claims have the same labels and annotations as pods, so they are trimmed the same way.
    const claims = PersistentVolumeClaims as Resource<KubeObject> as Resource<HostPod>;
    this.claims = service.cache<HostPod>(service.host, claims, { ...scope, trim, optionalOn: [403] });
    this.nodes = service.cache<HostNode, "hostname">(service.host, Nodes, {
      pageSize: HOST_NODE_PAGE_SIZE,
      trim: (node) => trimHostNode(node, settings),
      indexes: { hostname: ({ metadata }) => [getKubeletHostname(metadata.name, kubeletProxy.domain)] },
    });
    if (!kubeletProxy.byIP) return;
    this.services = service.cache(service.host, Services, {
      ...getKubeletServiceScope(tenant.name, service.flags.namespace),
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

  /** The node with this hostname, Service IP or name, if the tenant may reach it. */
  findNodeByAddress(address: string): HostNode | undefined {
    const byService = getKubeletServiceNode(this.services?.byIndex("ip", address)[0]);
    const node = this.nodes.byIndex("hostname", address)[0] ?? this.nodes.get(byService ?? address);
    const hasPods = !!node && this.listPodsOnNode(node.metadata.name).length > 0;
    return node && canReachKubelet(node, hasPods, this.settings) ? node : undefined;
  }

  canSeeMachineSize(node: HostNode): boolean {
    return canSeeMachineSize(node, this.settings);
  }
}
