import type { SharedNodesSettings } from "@nodeyard/config/shared-nodes";
import { type Log, NO_MANAGED_FIELDS } from "@nodeyard/kube";
import type { Clusters } from "@nodeyard/service";
import { getKubeletHostname } from "@nodeyard/shared-nodes";
import { getErrorMessage, type Node, Nodes, toKey } from "@nodeyard/types";
import { type DesiredNode, withEndpoint, withReadinessTaint } from "../desired-node/desired-node.ts";
import { buildFakeNode } from "../desired-node/fake.ts";
import { isLost, markAsLost, readDesiredNode } from "../desired-node/lost.ts";
import { createRealNodeBuilder, type RealNodeBuilder } from "../desired-node/real.ts";
import { isOwned, readSyncRecord } from "../ownership.ts";
import type { NodeUsage } from "../usage/node-usage.ts";
import type { Action } from "./decision.ts";
import { buildNode, buildNodePatch, isSameStatus } from "./diff.ts";
import { WriteExpectations } from "./expectations.ts";
import type { KubeletServices } from "./kubelet-services.ts";
import { ServerVersion } from "./server-version.ts";

export interface NodeWriterOptions extends Clusters {
  settings: SharedNodesSettings;
  usage: NodeUsage;
  services?: KubeletServices;
  log: Log;
}

type NodeVariant = Exclude<Action, "delete" | "ignore">;

interface NodePair {
  tenantNode?: Node;
  hostNode?: Node;
}

/** Applies the action that was decided for a node. */
export class NodeWriter {
  readonly expectations = new WriteExpectations();
  private readonly buildRealNode: RealNodeBuilder;
  private readonly tenantVersion: ServerVersion;

  constructor(private readonly options: NodeWriterOptions) {
    this.buildRealNode = createRealNodeBuilder(options.settings);
    this.tenantVersion = new ServerVersion(options.tenant);
  }

  /** Resolves with false if the node still lacks its Service. */
  async apply(name: string, variant: NodeVariant, { tenantNode, hostNode }: NodePair): Promise<boolean> {
    const { settings, services, log } = this.options;
    const { enabled, domain, port } = settings.kubeletProxy;
    let isComplete = true;
    // The tenant must not be able to create Services on the host by inventing node names.
    const hasKubelet = variant !== "placeholder" && variant !== "lost";
    // vCluster binds no pod until its Node exists, so the Node is written even if its Service cannot be.
    const ip = await (hasKubelet ? services?.ensure(name) : services?.remove(name))?.catch((error: unknown) => {
      log.warn({ node: name, error: getErrorMessage(error) }, "cannot update the node's Service");
      isComplete = false;
    });
    const desired = withReadinessTaint(
      await this.buildDesiredNode(name, variant, { tenantNode, hostNode }),
      settings.tolerations,
    );
    const endpoint = { hostname: getKubeletHostname(name, domain), ip: ip ?? undefined, port };
    if (enabled) desired.status = withEndpoint(desired.status, endpoint);

    await this.write(name, tenantNode, { ...desired, tenant: toKey(settings.tenant) });
    if (!tenantNode || !isOwned(tenantNode)) log.info({ node: name }, tenantNode ? "node adopted" : "node created");
    if (variant === "lost" && !isLost(tenantNode)) log.info({ node: name }, "node lost");
    return isComplete;
  }

  async delete(tenantNode: Node | undefined): Promise<void> {
    if (!tenantNode) return;
    const { metadata } = tenantNode;
    await this.options.tenant.delete(Nodes, metadata, { resourceVersion: metadata.resourceVersion });
    this.options.log.info({ node: metadata.name }, "node deleted");
  }

  private async write(name: string, tenantNode: Node | undefined, desired: DesiredNode): Promise<void> {
    const { tenant } = this.options;
    let node = tenantNode ?? this.expectations.record(await tenant.create(Nodes, buildNode(name, desired)));
    // The label comes first, so that vCluster stops writing to a Node that is being adopted.
    const patch = buildNodePatch(node, desired);
    // A new Node has no other manager.
    if (patch?.metadata && !tenantNode) Object.assign(patch.metadata, NO_MANAGED_FIELDS);
    if (patch) node = this.expectations.record(await tenant.patch(Nodes, { name }, patch));
    if (!isSameStatus(node.status, desired.status)) {
      this.expectations.record(
        await tenant.update(Nodes, { ...node, status: desired.status }, { subresource: "status" }),
      );
    }
  }

  private async buildDesiredNode(
    name: string,
    variant: NodeVariant,
    { tenantNode, hostNode }: NodePair,
  ): Promise<DesiredNode> {
    const now = new Date();
    if (variant === "real" && hostNode)
      return this.buildRealNode(hostNode, this.options.usage.sumOtherPodRequests(name));
    if (variant === "lost" && tenantNode && isOwned(tenantNode)) return markAsLost(readDesiredNode(tenantNode), now);
    const fake = buildFakeNode({
      name,
      tenantNode,
      hostNode: variant === "fake" || variant === "cordoned-fake" ? hostNode : undefined,
      wasOnHost: !!tenantNode && readSyncRecord(tenantNode).wasOnHost,
      version: await this.tenantVersion.get(),
      now,
    });
    return variant === "lost" ? markAsLost(fake, now) : { ...fake, isCordoned: variant === "cordoned-fake" };
  }
}
