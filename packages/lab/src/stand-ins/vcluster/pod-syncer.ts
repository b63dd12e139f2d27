import type { Tenant } from "@nodeyard/config";
import {
  type Client,
  Controller,
  EventRecorder,
  getObjectPath,
  hasCode,
  type Informer,
  type Log,
  type ReconcileResult,
} from "@nodeyard/kube";
import { isDeleting, type Node, parseKey, type Pod, Pods, toKey, VClusterAnnotation } from "@nodeyard/types";
import type { VClusterConfig } from "./config.ts";
import { buildHostPod, getHostPodRef } from "./pod.ts";

export interface PodSyncerOptions {
  vcluster: Tenant;
  config: VClusterConfig;
  host: Client;
  tenant: Client;
  nodes: Informer<Node>;
  tenantPods: Informer<Pod, "node">;
  hostPods: Informer<Pod, "node">;
  log: Log;
}

/** vCluster's pod syncer. */
export class VClusterPodSyncer {
  /** The UIDs of the tenant's pods whose copy it has seen. */
  private readonly copied = new Set<string | undefined>();

  constructor(private readonly options: PodSyncerOptions) {}

  run(signal: AbortSignal): Promise<void> {
    const { tenantPods, hostPods, nodes, log } = this.options;
    const getTenantKey = ({ metadata: { annotations = {} } }: Pod): string =>
      `${annotations[VClusterAnnotation.objectNamespace]}/${annotations[VClusterAnnotation.objectName]}`;
    tenantPods.onChange(({ before, after }) => after ?? this.copied.delete(before?.metadata.uid));
    return new Controller({ name: "vcluster", log, reconcile: (key) => this.reconcile(key) })
      .watch(tenantPods)
      .watch(hostPods, (pod) => [getTenantKey(pod)])
      .watch(nodes, ({ metadata }) => hostPods.byIndex("node", metadata.name).map(getTenantKey))
      .run(signal);
  }

  private async reconcile(key: string): Promise<ReconcileResult | void> {
    const { host, tenant, tenantPods, hostPods, vcluster } = this.options;
    const pod = tenantPods.get(key);
    const copy = hostPods.get(toKey(getHostPodRef(parseKey(key), vcluster)));
    const isWanted = !!pod && !isDeleting(pod);
    if (copy && (!isWanted || copy.metadata.annotations?.[VClusterAnnotation.objectUid] !== pod.metadata.uid)) {
      if (!isDeleting(copy)) await host.delete(Pods, copy.metadata);
    } else if (pod && copy) await this.syncToTenant(pod, copy);
    else if (isWanted && !this.copied.has(pod.metadata.uid) && !pod.status?.startTime) return this.copyToHost(pod);
    // A pod whose copy has gone is deleted, and never copied again.
    else if (pod) await tenant.delete(Pods, pod.metadata, { gracePeriodSeconds: 0 });
  }

  /** A pod that the host refuses stays Pending in the tenant, with an event. */
  private async copyToHost(pod: Pod): Promise<ReconcileResult> {
    const { host, tenant, nodes, vcluster, config, log } = this.options;
    const warn = (reason: string, message: string): Promise<unknown> =>
      new EventRecorder(tenant, "vcluster-stand-in", log).record(Pods, pod, { type: "Warning", reason, message });
    const nodeName = pod.spec?.nodeName;
    if (!nodeName && config.hasScheduler) return undefined;
    if (nodeName && config.labels && !nodes.get(nodeName)) {
      await warn("SyncWarning", `The tenant has no Node ${nodeName}.`);
      return { afterMs: 15_000 };
    }
    try {
      await host.ensure(Pods, buildHostPod(pod, vcluster, config));
      return undefined;
    } catch (error) {
      if (hasCode(error, 403)) await warn("SyncError", error.status.message ?? "");
      throw error;
    }
  }

  /** The pod is not bound and has no status until the tenant has a Node of that name. */
  private async syncToTenant(pod: Pod, { spec, status }: Pod): Promise<void> {
    const { tenant, nodes } = this.options;
    this.copied.add(pod.metadata.uid);
    const nodeName = spec?.nodeName;
    if (!nodeName || !nodes.get(nodeName)) return;
    if (!pod.spec?.nodeName) {
      const body = { metadata: { name: pod.metadata.name }, target: { kind: "Node", name: nodeName } };
      await tenant.text({ method: "POST", path: `${getObjectPath(Pods, pod.metadata)}/binding`, body });
    }
    await tenant.patch(Pods, pod.metadata, { status }, { subresource: "status" });
  }
}
