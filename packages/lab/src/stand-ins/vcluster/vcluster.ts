import type { Tenant } from "@nodeyard/config";
import { type Client, Informer, type Log, runTogether } from "@nodeyard/kube";
import { ClusterRoleBindings, ClusterRoles, Nodes, type Pod, Pods, RBAC } from "@nodeyard/types";
import { BUSYBOX_IMAGE } from "../../tools/image.ts";
import { buildNodeRules, readVClusterValues, type VClusterConfig, type VClusterValues } from "./config.ts";
import { VClusterNodeSyncer } from "./node-syncer.ts";
import { MARKER } from "./node.ts";
import { VClusterPodSyncer } from "./pod-syncer.ts";

/** A stand-in for vCluster, after its source: it runs the tenant's pods on the host, and makes Nodes for them. */
export class VClusterStandIn {
  private readonly config: VClusterConfig;

  /** Throws for values with which vCluster does not start. */
  constructor(
    private readonly clients: { host: Client; tenant: Client },
    private readonly vcluster: Tenant & { values?: VClusterValues },
    private readonly log: Log,
  ) {
    this.config = readVClusterValues(vcluster.values ?? { controlPlane: { coredns: { enabled: false } } });
  }

  /** Grants the account `vc-NAME` what vCluster's chart does for nodes. The syncers themselves act as administrators. */
  async install(): Promise<void> {
    const { name, namespace } = this.vcluster;
    const metadata = { name: `vc-${name}-v-${namespace}` };
    await this.clients.host.apply(ClusterRoles, { metadata, rules: buildNodeRules(this.config) });
    await this.clients.host.apply(ClusterRoleBindings, {
      metadata,
      roleRef: { apiGroup: RBAC, kind: ClusterRoles.kind, name: metadata.name },
      subjects: [{ kind: "ServiceAccount", namespace, name: `vc-${name}` }],
    });
  }

  async run(signal: AbortSignal): Promise<void> {
    const { clients, vcluster, config, log } = this;
    if (config.hasCoreDns) await this.deployCoreDns();
    const indexes = { node: ({ spec }: Pod) => [spec?.nodeName] };
    const scope = { namespace: vcluster.namespace, labelSelector: `${MARKER}=${vcluster.name}` };
    const caches = {
      tenantPods: new Informer(clients.tenant, Pods, { log, indexes }),
      hostPods: new Informer(clients.host, Pods, { log, indexes, ...scope }),
      nodes: new Informer(clients.tenant, Nodes, { log }),
      ...(config.nodes === "real" && { hostNodes: new Informer(clients.host, Nodes, { log }) }),
    };
    const options = { ...clients, ...caches, name: vcluster.name, vcluster, config, log };
    const parts = [...Object.values(caches), new VClusterPodSyncer(options), new VClusterNodeSyncer(options)];
    await runTogether(
      signal,
      parts.map((part) => (stop) => part.run(stop)),
    );
  }

  /** vCluster's first pod, which it makes without waiting for anything on the host. */
  private async deployCoreDns(): Promise<void> {
    await this.clients.tenant.ensure(Pods, {
      metadata: { namespace: "kube-system", name: "coredns" },
      spec: { containers: [{ name: "coredns", image: BUSYBOX_IMAGE }], terminationGracePeriodSeconds: 0 },
    });
  }
}
