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
import { type BackEnd, type Balancer, type Standing, wantsBalancer } from "../balancers/balancer.ts";
import { LocalTargets } from "../balancers/local-targets.ts";
import { buildClosingPatch, hasNodePorts } from "../balancers/node-ports.ts";
import { requireTargets } from "../balancers/reachability.ts";
import { type Context, serviceKeyOf } from "../context.ts";
import { buildReservation, findLimit, findRefusal, keepMirroredPorts } from "./admission.ts";
import { MIRROR_LABEL, MirrorAnnotation, mirrorNameOf, mirrorOf, type Place, sliceOf } from "./objects.ts";
import { readMirrorStatus } from "./status.ts";
import { chooseTargets } from "./targets.ts";

/** No mirror can have this name. */
const LEDGER_KEY = "/ledger";

/** Mirrors each Service into the host, and copies the address back. */
export class Mirrors implements BackEnd {
  private readonly place: Place;
  private readonly ledger: Ledger;
  private readonly mirrors: Informer<Service>;
  private readonly slices: Informer<EndpointSlice>;
  /** What was last applied, by kind and name, and the version that it made. */
  private readonly applied = new Map<string, string>();
  private readonly locals = new Map<string, LocalTargets>();

  constructor(private readonly context: Context) {
    const { host, tenantName, namespace: own, config, log } = context;
    const { namespace = own } = config.loadBalancer.host;
    const scope = { namespace, log, labelSelector: `${MIRROR_LABEL}=${tenantName}` };
    this.place = { namespace, tenantName };
    this.ledger = new Ledger(host, { namespace: own, name: `cloud-controller-${tenantName}-ledger` });
    this.mirrors = new Informer(host, Services, scope);
    this.slices = new Informer(host, EndpointSlices, scope);
  }

  async ensure(service: Service, balancer: Balancer): Promise<Standing> {
    const { nodes, config } = this.context;
    if (!this.mirrors.hasSynced) return { ingress: [], warnings: [], isWaiting: true, afterMs: 100 };
    if (balancer.ports.length === 0) return this.remove(service).then(() => ({ ingress: [], warnings: [] }));
    const name = mirrorNameOf(this.place, balancer.uid);
    const known = this.mirrors.get(toKey({ ...this.place, name }));
    const refusal = findRefusal(balancer, nodes.list(), config.loadBalancer);
    const limit = refusal ? undefined : await this.reserve(name, balancer);
    const notice = refusal ?? limit;
    if (!notice) return this.serve(service, balancer, known);

    // A mirror stays, so that the Service gets the same address back. Ports that it has go on answering if they can.
    const kept = keepMirroredPorts(balancer, known);
    if (limit && kept.ports.length > 0 && !(await this.reserve(name, kept))) await this.serve(service, kept, known);
    else if (known) await this.apply(this.slices, EndpointSlices, sliceOf(known, { ...kept, ports: [] }, []));
    return { ingress: [], warnings: [notice], afterMs: 5000 };
  }

  private async reserve(name: string, balancer: Balancer): Promise<EventDetails | undefined> {
    let limit: EventDetails | undefined;
    const objection = await this.ledger.reserve(name, buildReservation(balancer), (reserved) => {
      const tenancy = { reserved, mirrors: this.mirrors.list() };
      limit = findLimit(name, balancer, tenancy, this.context.config.loadBalancer.host);
      return limit?.message;
    });
    return objection ? limit : undefined;
  }

  private async serve(service: Service, balancer: Balancer, known: Service | undefined): Promise<Standing> {
    const { host, config } = this.context;
    const { patience } = config.loadBalancer.host;
    const cluster = known?.metadata.annotations?.[MirrorAnnotation.cluster] ?? this.context.cluster;
    const { mirror: wanted, warnings } = mirrorOf(service, balancer, config.loadBalancer, { ...this.place, cluster });
    const { name } = wanted.metadata;
    let mirror = await this.apply(this.mirrors, Services, wanted);
    if (wanted.spec?.allocateLoadBalancerNodePorts === false && hasNodePorts(mirror))
      mirror = await host.patch(Services, mirror.metadata, buildClosingPatch(mirror));

    const local = this.locals.get(name) ?? new LocalTargets();
    this.locals.set(name, local);
    const { route, warnings: ofTargets, afterMs = Infinity } = chooseTargets(this.context, balancer, local);
    await this.apply(this.slices, EndpointSlices, sliceOf(mirror, balancer, route.targets));

    // A mirror with no targets stays, so that the Service gets the same address back.
    const standing = requireTargets(readMirrorStatus(mirror, balancer, patience), route);
    const soonestMs = Math.min(afterMs, standing.afterMs ?? Infinity);
    return {
      ingress: standing.ingress,
      warnings: [...warnings, ...ofTargets, ...standing.warnings],
      afterMs: soonestMs === Infinity ? undefined : soonestMs,
    };
  }

  remove({ metadata }: Service): Promise<boolean> {
    return this.removeMirror(mirrorNameOf(this.place, metadata.uid ?? ""));
  }

  run(onChange: (key: string) => void, signal: AbortSignal): Promise<void> {
    const { services, nodes, slices, claims, log, metrics } = this.context;
    const tell = (...keys: (string | undefined)[]): [] => {
      for (const key of keys) if (key) onChange(key);
      return [];
    };
    const keyIn = (mirror: KubeObject | undefined): string | undefined =>
      mirror?.metadata.annotations?.[MirrorAnnotation.service];
    const all = (): [] => tell(...this.mirrors.list().map(keyIn));
    const mirrorsOf = ({ metadata }: Service): string[] => [mirrorNameOf(this.place, metadata.uid ?? "")];
    const controller: Controller = new Controller({
      name: "mirrors",
      log,
      metrics,
      resyncMs: 60_000,
      reconcile: (name) => (name === LEDGER_KEY ? this.sweepReserved(controller) : this.sweep(name)),
    })
      .watch(this.mirrors, (mirror) => [mirror.metadata.name, ...tell(keyIn(mirror))])
      .watch(this.slices, ({ metadata }) => tell(keyIn(this.mirrors.get(toKey(metadata)))))
      .watch(services, (service) => (service.spec?.type === "LoadBalancer" ? mirrorsOf(service) : []))
      .watch(slices, (slice) =>
        tell(
          services.get(serviceKeyOf(slice) ?? "")?.spec?.externalTrafficPolicy === "Local"
            ? serviceKeyOf(slice)
            : undefined,
        ),
      )
      .watch(nodes, all);
    if (claims) controller.watch(claims, all);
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

  /** The host's balancer may hold the mirror for a while, and until then it counts. */
  private async removeMirror(name: string): Promise<boolean> {
    const { host } = this.context;
    const ref = { namespace: this.place.namespace, name };
    await host.delete(Services, ref);
    if (await host.get(Services, ref)) return false;
    await host.delete(EndpointSlices, ref);
    await this.ledger.release(name);
    this.locals.delete(name);
    for (const { kind } of [Services, EndpointSlices]) this.applied.delete(`${kind}/${name}`);
    return true;
  }

  /** For a Service that went without its finalizer. Neither a cache that is behind nor a wrong kubeconfig may cost an address. */
  private async sweep(name: string): Promise<{ afterMs: number } | undefined> {
    const { host, tenant, services, config } = this.context;
    const isServed = (service: Service | undefined): boolean =>
      !!service &&
      mirrorNameOf(this.place, service.metadata.uid ?? "") === name &&
      (wantsBalancer(service, config.loadBalancer.class) || isDeleting(service));
    const annotations = this.mirrors.get(toKey({ ...this.place, name }))?.metadata.annotations;
    const key =
      annotations?.[MirrorAnnotation.service] ?? ((await this.reservations()).get(name)?.note as string | undefined);
    if (!key || isServed(services.get(key)) || isServed(await tenant.get(Services, parseKey(key)))) return undefined;
    const live = await host.get(Services, { ...this.place, name });
    if (live && live.metadata.annotations?.[MirrorAnnotation.cluster] !== (await fetchClusterId(this.context.tenant)))
      return undefined;
    return (await this.removeMirror(name)) ? undefined : { afterMs: 5000 };
  }

  /** A kill can leave a reservation that has neither a Service nor a mirror to bring it up. */
  private async sweepReserved(controller: Controller): Promise<{ afterMs: number }> {
    for (const name of (await this.reservations()).keys()) controller.enqueue(name);
    return { afterMs: 600_000 };
  }

  private async reservations(): Promise<Map<string, Reservation>> {
    return readReservations(await this.context.host.get(ConfigMaps, this.ledger.ref));
  }
}
