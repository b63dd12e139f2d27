import { type Client, Controller, type Informer, type Log } from "@nodeyard/kube";
import { type Node, Nodes, type Pod } from "@nodeyard/types";
import type { VClusterConfig } from "./config.ts";
import { buildFakeNode, buildHostnameAddress, buildRealNodePatch, MARKER } from "./node.ts";

export interface NodeSyncerOptions {
  name: string;
  config: VClusterConfig;
  tenant: Client;
  nodes: Informer<Node>;
  /** Only with real nodes. */
  hostNodes?: Informer<Node>;
  tenantPods: Informer<Pod, "node">;
  hostPods: Informer<Pod, "node">;
  log: Log;
}

const STATUS = { subresource: "status" };

/** vCluster's two node syncers. Like them, it writes without a resource version, over whatever came in between. */
export class VClusterNodeSyncer {
  constructor(private readonly options: NodeSyncerOptions) {}

  run(signal: AbortSignal): Promise<void> {
    const { nodes, hostNodes, tenantPods, hostPods, log } = this.options;
    const controller = new Controller({ name: "vcluster-nodes", log, reconcile: (name) => this.reconcile(name) });
    for (const pods of [tenantPods, hostPods]) controller.watch(pods, ({ spec }) => [spec?.nodeName]);
    if (hostNodes) controller.watch(hostNodes);
    return controller.watch(nodes).run(signal);
  }

  private async reconcile(name: string): Promise<void> {
    const { config, nodes, hostNodes } = this.options;
    const [node, host] = [nodes.get(name), hostNodes?.get(name)];
    if ([node, host].some((each) => each?.metadata.labels?.["vcluster.loft.sh/controlled-by"])) return;
    if (config.nodes === "fake") await this.syncFake(name, node);
    if (config.nodes === "real") await this.syncReal(node, host);
  }

  /** A pod's phase does not count, nor whether the host has admitted it. */
  private isNeeded(name: string): boolean {
    const { tenantPods, hostPods } = this.options;
    const hasDaemonSetOwner = ({ metadata }: Pod): boolean =>
      (metadata.ownerReferences ?? []).some(({ apiVersion, kind }) => `${apiVersion} ${kind}` === "apps/v1 DaemonSet");
    const hasDaemonSetMark = ({ metadata }: Pod): boolean =>
      metadata.annotations?.["vcluster.loft.sh/owner-set-kind"] === "DaemonSet";
    return (
      !tenantPods.byIndex("node", name).every(hasDaemonSetOwner) ||
      !hostPods.byIndex("node", name).every(hasDaemonSetMark)
    );
  }

  /** It never reads the host's Node, and it treats every Node without the label as its own. */
  private async syncFake(name: string, node: Node | undefined): Promise<void> {
    const { tenant, config } = this.options;
    if (!this.isNeeded(name)) return node && tenant.delete(Nodes, { name });
    if (!node) {
      const { gitVersion } = await tenant.json<{ gitVersion: string }>({ method: "GET", path: "/version" });
      const { metadata, status } = buildFakeNode(name, gitVersion, config);
      await tenant.create(Nodes, { metadata });
      await tenant.patch(Nodes, { name }, { status }, STATUS);
      await tenant.patch(Nodes, { name }, { spec: { taints: null } });
      return;
    }
    // Even with byHostname off.
    const addresses = [buildHostnameAddress(name)];
    if (node.status?.addresses?.length !== 1 || node.status.addresses[0]?.address !== addresses[0]?.address)
      await tenant.update(Nodes, { ...node, status: { ...node.status, addresses } }, STATUS);
  }

  private async syncReal(node: Node | undefined, host: Node | undefined): Promise<void> {
    const { tenant, config, name: vclusterName } = this.options;
    if (!host || !this.isSelected(host)) {
      if (node && (host || node.metadata.labels?.[MARKER] === vclusterName))
        await tenant.delete(Nodes, { name: node.metadata.name });
      return;
    }
    const { name, labels, annotations } = host.metadata;
    if (!node) {
      await tenant.create(Nodes, { metadata: { name, labels, annotations } });
      return;
    }
    const { status, ...rest } = buildRealNodePatch(node, host, { ...config, vclusterName });
    await tenant.patch(Nodes, { name }, { status }, STATUS);
    await tenant.patch(Nodes, { name }, rest);
  }

  private isSelected({ metadata }: Node): boolean {
    const { syncsAllNodes, labels } = this.options.config;
    if (syncsAllNodes) return true;
    if (!labels) return this.isNeeded(metadata.name);
    return Object.entries(labels).every(([key, value]) => metadata.labels?.[key] === value);
  }
}
