import { Controller, type Informer, type ReconcileResult } from "@nodeyard/kube";
import type { Metrics } from "@nodeyard/service";
import { getKubeletServiceNode } from "@nodeyard/shared-nodes";
import { getErrorMessage, matchesSelector, type Node, Nodes } from "@nodeyard/types";
import { isLost } from "../desired-node/lost.ts";
import { findOwner, readSyncRecord } from "../ownership.ts";
import type { TenantGuard } from "../tenant-guard/guard.ts";
import { type Action, decideAction, type NodeState } from "./decision.ts";
import { EXPECTATION_TIMEOUT_MS } from "./expectations.ts";
import { Planner } from "./planner.ts";
import { NodeWriter, type NodeWriterOptions } from "./writer.ts";

export interface NodeControllerOptions extends NodeWriterOptions {
  hostNodes: Informer<Node>;
  tenantNodes: Informer<Node, "attribution">;
  guard: TenantGuard;
  metrics: Metrics;
}

const CHECK_TIMEOUT_MS = 5000;
const RETRY: ReconcileResult = { afterMs: 5000 };
const WAIT_FOR_GUARD: ReconcileResult = { afterMs: 1000 };

/** Syncs the nodes that the mode allows to the tenant, and deletes the others. */
export class NodeController {
  private readonly writer: NodeWriter;
  private readonly planner: Planner;

  constructor(private readonly options: NodeControllerOptions) {
    this.writer = new NodeWriter(options);
    this.planner = new Planner(options.settings);
  }

  async run(signal: AbortSignal): Promise<void> {
    const { hostNodes, tenantNodes, usage, services, log, metrics } = this.options;
    const controller = new Controller({
      name: "nodes",
      log,
      metrics,
      workers: 16,
      reconcile: (name) => this.reconcile(name),
    });
    for (const cache of usage.caches) controller.watch(cache, (pod) => [pod.usedNode]);
    if (services) controller.watch(services.cache, (service) => [getKubeletServiceNode(service)]);
    const unsubscribe = tenantNodes.onChange(({ key, after }) => after ?? this.writer.expectations.forget(key));
    await controller.watch(hostNodes).watch(tenantNodes).run(signal).finally(unsubscribe);
  }

  private async reconcile(name: string): Promise<ReconcileResult> {
    const { settings, hostNodes, tenantNodes, usage, guard, services } = this.options;
    if (!(await guard.canWrite())) return WAIT_FOR_GUARD;
    const [tenantNode, hostNode] = [tenantNodes.get(name), hostNodes.get(name)];
    if (this.writer.expectations.isPending(name, tenantNode)) return { afterMs: EXPECTATION_TIMEOUT_MS };

    const state: NodeState = {
      ...this.describeHostNode(hostNode, settings.mode !== "fake" || hostNodes.isCurrent),
      ...usage.getPodPresence(name),
      owner: findOwner(tenantNode, settings.tenant.name),
      wasOnHost: !!tenantNode && readSyncRecord(tenantNode).wasOnHost,
    };
    const { action, requeueAfterMs } = this.planner.plan(name, state, performance.now());
    const isDestructive = action === "delete" || (action === "lost" && !isLost(tenantNode));
    if (isDestructive && !(await this.isConfirmed(name, action, state))) return RETRY;
    if (action === "ignore") await services?.remove(name);
    else if (action === "delete") await this.writer.delete(tenantNode);
    else if (action !== "wait" && !(await this.writer.apply(name, action, { tenantNode, hostNode }))) return RETRY;
    return requeueAfterMs > 0 ? { afterMs: requeueAfterMs } : undefined;
  }

  private describeHostNode(
    hostNode: Node | undefined,
    isKnown: boolean,
  ): Pick<NodeState, "hostNode" | "matchesSelector"> {
    if (!hostNode) return { hostNode: isKnown ? "absent" : "unknown", matchesSelector: false };
    const { nodeSelector } = this.options.settings;
    return { hostNode: "present", matchesSelector: matchesSelector(nodeSelector, hostNode.metadata.labels) };
  }

  /** Deleting a Node or marking it lost removes its pods, so the decision is repeated on live reads. */
  private async isConfirmed(name: string, action: Action, cached: NodeState): Promise<boolean> {
    const { host, settings, usage, log } = this.options;
    try {
      const state = { ...cached, ...(await usage.fetchPodPresence(name, CHECK_TIMEOUT_MS)) };
      // Fake mode may not be allowed to read Nodes, and needs to only when a node with pods is gone.
      if (settings.mode !== "fake" || state.hasHostPods) {
        const node = await host.get(Nodes, { name }, { timeoutMs: CHECK_TIMEOUT_MS });
        Object.assign(state, this.describeHostNode(node, true));
      }
      return decideAction(settings.mode, state) === action;
    } catch (error) {
      log.warn({ node: name, error: getErrorMessage(error) }, "keeping a node that cannot be checked");
      return false;
    }
  }
}
