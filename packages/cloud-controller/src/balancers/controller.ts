// Upstream's contract for a service controller: the finalizer before anything is created, its events, and the status.
import { isDeepStrictEqual } from "node:util";
import {
  Controller,
  type EventDetails,
  hasFinalizer,
  isConflict,
  type ReconcileResult,
  runTogether,
} from "@nodeyard/kube";
import { BACK_END_ANNOTATION, type Service, Services, toKey } from "@nodeyard/types";
import type { Context, Runnable } from "../context.ts";
import { findConflictingController } from "./conflicts.ts";
import {
  type BackEnd,
  buildWarning,
  FINALIZER,
  type Ingress,
  parseLoadBalancer,
  wantsLoadBalancer,
} from "./load-balancer.ts";
import { REPEAT_MS, WarningThrottle } from "./warning-throttle.ts";

/** A conflicting controller can be switched off with no change to the Service. */
const CONFLICT_RECHECK_MS = 10_000;
/** A Service can have a warning for each of thousands of ports, and each event is a write. */
const MAX_WARNINGS = 10;

export function createServiceController(context: Context, backEnd: BackEnd): Runnable {
  const { services, nodes, slices, log, metrics } = context;
  const reconciler = new Reconciler(context, backEnd);
  const isRelevant = (service: Service): boolean =>
    service.spec?.type === "LoadBalancer" || service.metadata.annotations?.[BACK_END_ANNOTATION] !== undefined;
  const controller = new Controller({
    name: "balancers",
    log,
    metrics,
    workers: 32,
    reconcile: (key) => reconciler.reconcile(key),
  })
    .watch(services, (service) => (isRelevant(service) ? [toKey(service.metadata)] : []))
    .watch(nodes, () => [])
    .watch(slices, () => []);
  return {
    run: (signal) =>
      runTogether(signal, [
        (stop) => controller.run(stop),
        (stop) => backEnd.run((key) => controller.enqueue(key), stop),
      ]),
  };
}

class Reconciler {
  private readonly warnings = new WarningThrottle();

  constructor(
    private readonly context: Context,
    private readonly backEnd: BackEnd,
  ) {}

  async reconcile(key: string): Promise<ReconcileResult | void> {
    const { services, nodes, config } = this.context;
    const { backEnd: name, class: ownClass } = config.loadBalancer;
    const service = services.get(key);
    const isAnnotated = service?.metadata.annotations?.[BACK_END_ANNOTATION] === name;
    if (!service || !wantsLoadBalancer(service, ownClass)) {
      this.warnings.update(key, []);
      // A class cannot change, so a balancer of another class is another install's.
      const hasOtherClass = service?.spec?.type === "LoadBalancer" && service.spec.loadBalancerClass !== ownClass;
      return service && isAnnotated && !hasOtherClass ? this.remove(service) : undefined;
    }
    const conflict = isAnnotated ? undefined : findConflictingController(service, nodes.list(), name);
    if (conflict)
      return this.recordWarnings(service, [buildWarning("LeftToAnother", conflict)]).then(() => ({
        afterMs: CONFLICT_RECHECK_MS,
      }));
    // The patch triggers the next reconcile.
    if (!isAnnotated || !hasFinalizer(service, FINALIZER)) return this.adopt(service);
    try {
      return await this.ensure(service);
    } catch (error) {
      // The cause may name things on the host, so it stays in the log.
      if (!isConflict(error))
        await this.recordWarnings(service, [
          buildWarning("SyncLoadBalancerFailed", "It will be retried. The log of cloud-controller has the cause."),
        ]);
      throw error;
    }
  }

  private async adopt(service: Service): Promise<void> {
    const { resourceVersion, finalizers = [] } = service.metadata;
    const metadata = {
      resourceVersion,
      finalizers: [...new Set([...finalizers, FINALIZER])],
      annotations: { [BACK_END_ANNOTATION]: this.context.config.loadBalancer.backEnd },
    };
    await this.context.tenant.patch(Services, service.metadata, { metadata });
    await this.record(service, "EnsuringLoadBalancer", "Ensuring load balancer");
  }

  private async ensure(service: Service): Promise<ReconcileResult> {
    const balancer = parseLoadBalancer(service);
    const { ingress, warnings, isWaiting, afterMs } = await this.backEnd.ensure(service, balancer);
    const hadAddress = !!service.status?.loadBalancer?.ingress?.length;
    if (!isWaiting && (await this.updateStatus(service, ingress)) && ingress.length > 0) {
      await (hadAddress
        ? this.record(service, "UpdatedLoadBalancer", "Updated load balancer")
        : this.record(service, "EnsuredLoadBalancer", "Ensured load balancer"));
    }
    const all = [...balancer.warnings, ...warnings];
    await this.recordWarnings(service, all);
    if (afterMs !== undefined) return { afterMs };
    return all.length > 0 ? { afterMs: REPEAT_MS / 2 } : undefined;
  }

  /** Returns whether the status changed. */
  private async updateStatus({ metadata, status }: Service, ingress: Ingress): Promise<boolean> {
    if (isDeepStrictEqual(JSON.parse(JSON.stringify(ingress)), status?.loadBalancer?.ingress ?? [])) return false;
    const patch = { metadata: { resourceVersion: metadata.resourceVersion }, status: { loadBalancer: { ingress } } };
    await this.context.tenant.patch(Services, metadata, patch, { subresource: "status" });
    return true;
  }

  private async remove(service: Service): Promise<ReconcileResult> {
    const { resourceVersion, finalizers = [] } = service.metadata;
    await this.record(service, "DeletingLoadBalancer", "Deleting load balancer");
    if (!(await this.backEnd.remove(service))) return { afterMs: 5000 };
    const metadata = {
      resourceVersion,
      finalizers: finalizers.filter((name) => name !== FINALIZER),
      annotations: { [BACK_END_ANNOTATION]: null },
    };
    await this.context.tenant.patch(Services, service.metadata, { metadata });
    await this.record(service, "DeletedLoadBalancer", "Deleted load balancer");
    return undefined;
  }

  private record(service: Service, reason: string, message: string): Promise<void> {
    return this.context.events.record(Services, service, { type: "Normal", reason, message });
  }

  private async recordWarnings(service: Service, warnings: EventDetails[]): Promise<void> {
    for (const event of this.warnings.update(toKey(service.metadata), warnings.slice(0, MAX_WARNINGS)))
      await this.context.events.record(Services, service, event);
  }
}
