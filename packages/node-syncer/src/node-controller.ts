import { Controller, type Informer, type ReconcileResult } from "@nodeyard/kube";
import type { Metrics } from "@nodeyard/service";
import { KUBELET_SERVICE_ANNOTATION } from "@nodeyard/shared-nodes";
import { getErrorMessage, matchesSelector, type Node, Nodes } from "@nodeyard/types";
import { type Action, decideAction, type NodeFacts } from "./decision.ts";
import { NodeWriter, type NodeWriterOptions } from "./node-writer.ts";
import { ECHO_TIMEOUT_MS } from "./own-writes.ts";
import { findOwner, recordOn } from "./ownership.ts";
import { isLost } from "./picture/lost.ts";
import { Planner } from "./planner.ts";
import type { TenantGuard } from "./tenant-guard.ts";

export interface NodeControllerOptions extends NodeWriterOptions {
  hostNodes: Informer<Node>;
  tenantNodes: Informer<Node, "mark">;
  guard: TenantGuard;
  metrics: Metrics;
}

const CHECK_TIMEOUT_MS = 5000;
const RETRY: ReconcileResult = { afterMs: 5000 };
const ASK_GUARD_AGAIN: ReconcileResult = { afterMs: 1000 };

/** Shows the tenant the nodes that its mode allows, and withdraws the others. */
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
    for (const cache of usage.caches) controller.watch(cache, (pod) => [pod.spec?.nodeName]);
    if (services)
      controller.watch(services.cache, ({ metadata }) => [metadata.annotations?.[KUBELET_SERVICE_ANNOTATION]]);
    const unsubscribe = tenantNodes.onChange(({ key, after }) => after ?? this.writer.writes.forget(key));
    await controller.watch(hostNodes).watch(tenantNodes).run(signal).finally(unsubscribe);
  }

  private async reconcile(name: string): Promise<ReconcileResult> {
    const { settings, hostNodes, tenantNodes, usage, guard, services } = this.options;
    if (!(await guard.canWrite())) return ASK_GUARD_AGAIN;
    const [shown, host] = [tenantNodes.get(name), hostNodes.get(name)];
    if (this.writer.writes.isAwaited(name, shown)) return { afterMs: ECHO_TIMEOUT_MS };

    const facts: NodeFacts = {
      ...this.describeHostNode(host, settings.mode !== "fake" || hostNodes.isCurrent),
      ...usage.getUse(name),
      owner: findOwner(shown, settings.tenant.name),
      wasOnHost: !!shown && recordOn(shown).wasOnHost,
    };
    const { action, againInMs } = this.planner.plan(name, facts, performance.now());
    const isDrastic = action === "withdraw" || (action === "lost" && !isLost(shown));
    if (isDrastic && !(await this.isConfirmed(name, action, facts))) return RETRY;
    if (action === "ignore") await services?.remove(name);
    else if (action === "withdraw") await this.writer.withdraw(shown);
    else if (action !== "wait" && !(await this.writer.show(name, action, { shown, host }))) return RETRY;
    return againInMs > 0 ? { afterMs: againInMs } : undefined;
  }

  private describeHostNode(host: Node | undefined, isKnown: boolean): Pick<NodeFacts, "hostNode" | "matchesSelector"> {
    if (!host) return { hostNode: isKnown ? "absent" : "unknown", matchesSelector: false };
    const { nodeSelector } = this.options.settings;
    return { hostNode: "present", matchesSelector: matchesSelector(nodeSelector, host.metadata.labels) };
  }

  /** A node that is deleted or lost takes its pods with it, so the API servers are asked, whatever the caches say. */
  private async isConfirmed(name: string, action: Action, cached: NodeFacts): Promise<boolean> {
    const { host, settings, usage, log } = this.options;
    try {
      const facts = { ...cached, ...(await usage.fetchUse(name, CHECK_TIMEOUT_MS)) };
      // Fake mode may lack the right to read Nodes, and needs it only to see that one with pods is gone.
      if (settings.mode !== "fake" || facts.hasHostPods) {
        const node = await host.get(Nodes, { name }, { timeoutMs: CHECK_TIMEOUT_MS });
        Object.assign(facts, this.describeHostNode(node, true));
      }
      return decideAction(settings.mode, facts) === action;
    } catch (error) {
      log.warn({ node: name, error: getErrorMessage(error) }, "keeping a node that cannot be checked");
      return false;
    }
  }
}
