import {
  Controller,
  type EventDetails,
  fetchClusterId,
  Informer,
  Ledger,
  readReservations,
  type Reservation,
  runTogether,
} from "@nodeyard/kube";
import {
  computeDigest,
  ConfigMaps,
  type EndpointSlice,
  EndpointSlices,
  isDeleting,
  type KubeObject,
  parseKey,
  type Resource,
  type Service,
  Services,
  toKey,
} from "@nodeyard/types";
import {
  type BackEnd,
  type LoadBalancer,
  type LoadBalancerStatus,
  wantsLoadBalancer,
} from "../balancers/load-balancer.ts";
import { LocalTargets } from "../balancers/local-targets.ts";
import { buildNodePortRemovalPatch, hasNodePorts } from "../balancers/node-ports.ts";
import { requireTargets } from "../balancers/reachability.ts";
import { type Context, getServiceKey } from "../context.ts";
import { buildReservation, checkSettings, checkTenantLimits, keepMirroredPorts } from "./admission.ts";
import {
  buildEndpointSlice,
  buildMirror,
  getMirrorName,
  MIRROR_LABEL,
  MirrorAnnotation,
  type MirrorScope,
} from "./objects.ts";
import { readMirrorStatus } from "./status.ts";
import { chooseTargets } from "./targets.ts";

/** No mirror can have this name. */
const LEDGER_KEY = "/ledger";

/** Mirrors each Service into the host, and copies the address back. */
export class MirrorBackEnd implements BackEnd {
  private readonly scope: MirrorScope;
  private readonly ledger: Ledger;
  private readonly mirrors: Informer<Service>;
  private readonly slices: Informer<EndpointSlice>;
  /** What was last applied, by kind and name, and the version that it made. */
  private readonly applied = new Map<string, string>();
  private readonly localTargets = new Map<string, LocalTargets>();

  constructor(private readonly context: Context) {
    const { host, tenantName, namespace: own, config, log } = context;
    const { namespace = own } = config.loadBalancer.host;
    const options = { namespace, log, labelSelector: `${MIRROR_LABEL}=${tenantName}` };
    this.scope = { namespace, tenantName };
    this.ledger = new Ledger(host, { namespace: own, name: `cloud-controller-${tenantName}-ledger` });
    this.mirrors = new Informer(host, Services, options);
    this.slices = new Informer(host, EndpointSlices, options);
  }

  async ensure(service: Service, balancer: LoadBalancer): Promise<LoadBalancerStatus> {
    const { nodes, config } = this.context;
    if (!this.mirrors.hasSynced) return { ingress: [], warnings: [], isWaiting: true, afterMs: 100 };
    if (balancer.ports.length === 0) return this.remove(service).then(() => ({ ingress: [], warnings: [] }));
    const name = getMirrorName(this.scope, balancer.uid);
    const known = this.mirrors.get(toKey({ ...this.scope, name }));
    const refusal = checkSettings(balancer, nodes.list(), config.loadBalancer);
    const limit = refusal ? undefined : await this.reserve(name, balancer);
    const event = refusal ?? limit;
    if (!event) return this.applyMirror(service, balancer, known);

    // The mirror is kept, so that the Service gets the same address back. Its existing ports stay in service if possible.
    const kept = keepMirroredPorts(balancer, known);
    if (limit && kept.ports.length > 0 && !(await this.reserve(name, kept)))
      await this.applyMirror(service, kept, known);
    else if (known)
      await this.apply(this.slices, EndpointSlices, buildEndpointSlice(known, { ...kept, ports: [] }, []));
    return { ingress: [], warnings: [event], afterMs: 5000 };
  }

  private async reserve(name: string, balancer: LoadBalancer): Promise<EventDetails | undefined> {
    let limit: EventDetails | undefined;
    const rejection = await this.ledger.reserve(name, buildReservation(balancer), (reserved) => {
      const usage = { reserved, mirrors: this.mirrors.list() };
      limit = checkTenantLimits(name, balancer, usage, this.context.config.loadBalancer.host);
      return limit?.message;
    });
    return rejection ? limit : undefined;
  }

  private async applyMirror(
    service: Service,
    balancer: LoadBalancer,
    known: Service | undefined,
  ): Promise<LoadBalancerStatus> {
    const { host, config } = this.context;
    const { patience: timeoutMs } = config.loadBalancer.host;
    const cluster = known?.metadata.annotations?.[MirrorAnnotation.cluster] ?? this.context.cluster;
    const { mirror: wanted, warnings } = buildMirror(service, balancer, config.loadBalancer, {
      ...this.scope,
      cluster,
    });
    const { name } = wanted.metadata;
    let mirror = await this.apply(this.mirrors, Services, wanted);
    if (wanted.spec?.allocateLoadBalancerNodePorts === false && hasNodePorts(mirror))
      mirror = await host.patch(Services, mirror.metadata, buildNodePortRemovalPatch(mirror));

    const local = this.localTargets.get(name) ?? new LocalTargets();
    this.localTargets.set(name, local);
    const { route, warnings: targetWarnings, afterMs = Infinity } = chooseTargets(this.context, balancer, local);
    await this.apply(this.slices, EndpointSlices, buildEndpointSlice(mirror, balancer, route.targets));

    // A mirror with no targets stays, so that the Service gets the same address back.
    const status = requireTargets(readMirrorStatus(mirror, balancer, timeoutMs), route);
    const soonestMs = Math.min(afterMs, status.afterMs ?? Infinity);
    return {
      ingress: status.ingress,
      warnings: [...warnings, ...targetWarnings, ...status.warnings],
      afterMs: soonestMs === Infinity ? undefined : soonestMs,
    };
  }

  remove({ metadata }: Service): Promise<boolean> {
    return this.removeMirror(getMirrorName(this.scope, metadata.uid ?? ""));
  }

  run(onChange: (key: string) => void, signal: AbortSignal): Promise<void> {
    const { services, nodes, slices, claims, log, metrics } = this.context;
    const notify = (...keys: (string | undefined)[]): [] => {
      for (const key of keys) if (key) onChange(key);
      return [];
    };
    const getSourceKey = (mirror: KubeObject | undefined): string | undefined =>
      mirror?.metadata.annotations?.[MirrorAnnotation.service];
    const notifyAll = (): [] => notify(...this.mirrors.list().map(getSourceKey));
    const getMirrorKeys = ({ metadata }: Service): string[] => [getMirrorName(this.scope, metadata.uid ?? "")];
    const controller: Controller = new Controller({
      name: "mirrors",
      log,
      metrics,
      resyncMs: 60_000,
      reconcile: (name) => (name === LEDGER_KEY ? this.enqueueReservations(controller) : this.collectGarbage(name)),
    })
      .watch(this.mirrors, (mirror) => [mirror.metadata.name, ...notify(getSourceKey(mirror))])
      .watch(this.slices, ({ metadata }) => notify(getSourceKey(this.mirrors.get(toKey(metadata)))))
      .watch(services, (service) => (service.spec?.type === "LoadBalancer" ? getMirrorKeys(service) : []))
      .watch(slices, (slice) =>
        notify(
          services.get(getServiceKey(slice) ?? "")?.spec?.externalTrafficPolicy === "Local"
            ? getServiceKey(slice)
            : undefined,
        ),
      )
      .watch(nodes, notifyAll);
    if (claims) controller.watch(claims, notifyAll);
    controller.enqueue(LEDGER_KEY);
    return runTogether(
      signal,
      [controller, this.mirrors, this.slices].map((loop) => (stop) => loop.run(stop)),
    );
  }

  private async apply<T extends KubeObject>(cache: Informer<T>, resource: Resource<T>, wanted: T): Promise<T> {
    const [key, cached] = [`${resource.kind}/${wanted.metadata.name}`, cache.get(toKey(wanted.metadata))];
    if (cached && this.applied.get(key) === computeDigest([wanted, cached.metadata.resourceVersion])) return cached;
    const stored = await this.context.host.apply(resource, wanted);
    this.applied.set(key, computeDigest([wanted, stored.metadata.resourceVersion]));
    return stored;
  }

  /** The host's finalizer may keep the mirror for a while, and it counts against the limits until it is gone. */
  private async removeMirror(name: string): Promise<boolean> {
    const { host } = this.context;
    const ref = { namespace: this.scope.namespace, name };
    await host.delete(Services, ref);
    if (await host.get(Services, ref)) return false;
    await host.delete(EndpointSlices, ref);
    await this.ledger.release(name);
    this.localTargets.delete(name);
    for (const { kind } of [Services, EndpointSlices]) this.applied.delete(`${kind}/${name}`);
    return true;
  }

  /** For a Service that was deleted without its finalizer. Reads live, so that neither a stale cache nor a wrong kubeconfig costs an address. */
  private async collectGarbage(name: string): Promise<{ afterMs: number } | undefined> {
    const { host, tenant, services, config } = this.context;
    const isServed = (service: Service | undefined): boolean =>
      !!service &&
      getMirrorName(this.scope, service.metadata.uid ?? "") === name &&
      (wantsLoadBalancer(service, config.loadBalancer.class) || isDeleting(service));
    const annotations = this.mirrors.get(toKey({ ...this.scope, name }))?.metadata.annotations;
    const key =
      annotations?.[MirrorAnnotation.service] ??
      ((await this.fetchReservations()).get(name)?.note as string | undefined);
    if (!key || isServed(services.get(key)) || isServed(await tenant.get(Services, parseKey(key)))) return undefined;
    const live = await host.get(Services, { ...this.scope, name });
    if (live && live.metadata.annotations?.[MirrorAnnotation.cluster] !== (await fetchClusterId(this.context.tenant)))
      return undefined;
    return (await this.removeMirror(name)) ? undefined : { afterMs: 5000 };
  }

  /** A crash can leave a reservation with neither a Service nor a mirror, so no event would enqueue it. */
  private async enqueueReservations(controller: Controller): Promise<{ afterMs: number }> {
    for (const name of (await this.fetchReservations()).keys()) controller.enqueue(name);
    return { afterMs: 600_000 };
  }

  private async fetchReservations(): Promise<Map<string, Reservation>> {
    return readReservations(await this.context.host.get(ConfigMaps, this.ledger.ref));
  }
}
