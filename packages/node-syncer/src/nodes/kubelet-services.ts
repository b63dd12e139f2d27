import { createHash } from "node:crypto";
import type { SharedNodesSettings } from "@nodeyard/config/shared-nodes";
import type { Client, Informer } from "@nodeyard/kube";
import { buildKubeletServiceMetadata } from "@nodeyard/shared-nodes";
import { NodeyardLabel, type ObjectRef, type Service, Services, toKey } from "@nodeyard/types";

/** One Service on the host for each node. All select the proxy, which identifies the node by the dialed address. */
export class KubeletServices {
  constructor(
    private readonly host: Client,
    readonly cache: Informer<Service>,
    private readonly settings: SharedNodesSettings & { namespace: string },
  ) {}

  /** Resolves with the Service's cluster IP. */
  async ensure(nodeName: string): Promise<string | undefined> {
    const { tenant, kubeletProxy } = this.settings;
    const ref = this.getRef(nodeName);
    const ports = [{ name: "kubelet", port: kubeletProxy.port, targetPort: "kubelet" }];
    // Without vCluster's belongs-to label, or vCluster would delete it.
    const metadata = { ...ref, ...buildKubeletServiceMetadata(tenant.name, nodeName) };
    const selector = { "app.kubernetes.io/name": "node-syncer", [NodeyardLabel.tenant]: tenant.name };
    const service =
      this.cache.get(toKey(ref)) ?? (await this.host.ensure(Services, { metadata, spec: { selector, ports } }));
    if (service.spec?.ports?.[0]?.port !== kubeletProxy.port) await this.host.patch(Services, ref, { spec: { ports } });
    return service.spec?.clusterIP;
  }

  async remove(nodeName: string): Promise<void> {
    const service = this.cache.get(toKey(this.getRef(nodeName)));
    if (service) await this.host.delete(Services, service.metadata);
  }

  private getRef(nodeName: string): ObjectRef {
    const { tenant, namespace } = this.settings;
    const digest = createHash("sha256").update(`${tenant.name}/${nodeName}`).digest("hex");
    return { namespace, name: `kubelet-${digest.slice(0, 16)}` };
  }
}
