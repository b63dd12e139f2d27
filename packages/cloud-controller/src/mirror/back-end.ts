import {
  clusterIdOf,
  Controller,
  Informer,
  Ledger,
  type Reservation,
  reservationsIn,
  runTogether,
} from "@nodeyard/kube";
import {
  ConfigMaps,
  digestOf,
  EndpointSlices,
  type EndpointSlice,
  isDeleting,
  keyOf,
  type KubeObject,
  type Node,
  refOf,
  type Resource,
  type Service,
  Services,
} from "@nodeyard/types";
import { within } from "../addresses.ts";
import { type BackEnd, type Balancer, type Standing, wantsBalancer, warning } from "../balancers/balancer.ts";
import { LocalTargets } from "../balancers/local-targets.ts";
import { requireTargets, type Route } from "../balancers/reachability.ts";
import { addressOf, eligibleOf } from "../balancers/targets.ts";
import { claimKeyOf, type Context, serviceKeyOf } from "../context.ts";
import { MIRROR_LABEL, MirrorAnnotation, mirrorNameOf, mirrorOf, type Place, sliceOf } from "./objects.ts";
import { readMirrorStatus } from "./status.ts";

/** No mirror can have this name. */
const LEDGER_KEY = "/ledger";

/** Mirrors each Service into the host, and copies the address back. */
export class Mirrors implements BackEnd {
  private readonly place: Place;
  private readonly ledger: Ledger;
  private readonly mirrors: Informer<Service>;
  private readonly slices: Informer<EndpointSlice>;
  private readonly isMachine: (address: string) => boolean;
  /** What was last applied, by kind and name, and the version that it made. */
  private readonly applied = new Map<string, string>();
  private readonly locals = new Map<string, LocalTargets>();

  constructor(private readonly context: Context) {
    const { host, tenantName, namespace: own, config, log } = context;
    const { namespace = own, machineCidrs } = config.loadBalancer.host;
    const scope = { namespace, log, labelSelector: `${MIRROR_LABEL}=${tenantName}` };
    this.place = { namespace, tenantName };
    this.ledger = new Ledger(host, { namespace: own, name: `cloud-controller-${tenantName}-ledger` });
    this.mirrors = new Informer(host, Services, scope);
    this.slices = new Informer(host, EndpointSlices, scope);
    this.isMachine = within(machineCidrs);
  }

  async ensure(service: Service, balancer: Balancer): Promise<Standing> {
    const { maxServices, patience } = this.context.config.loadBalancer.host;
    const name = mirrorNameOf(this.place, balancer.uid);
    if (balancer.ports.length === 0) return this.remove(service).then(() => ({ ingress: [], warnings: [] }));
    const known = this.mirrors.get(keyOf({ ...this.place, name }));
    const reservation = { account: "services", resources: { services: 1 }, note: balancer.key };
    if (await this.ledger.reserve(name, reservation, known ? {} : { services: maxServices })) {
      const message = `This cluster may have ${maxServices} load balancers. Delete another, or ask the host's operator for more.`;
      return { ingress: [], warnings: [warning("LimitReached", message)], afterMs: 5000 };
    }

    const cluster = known?.metadata.annotations?.[MirrorAnnotation.cluster] ?? (await clusterIdOf(this.context.tenant));
    const { mirror: wanted, warnings } = mirrorOf(service, balancer, this.context.config.loadBalancer.host, {
      ...this.place,
      cluster,
    });
    const mirror = await this.apply(this.mirrors, Services, wanted);
    const { route, strays, afterMs = Infinity } = this.targetsOf(name, balancer);
    await this.apply(this.slices, EndpointSlices, sliceOf(mirror, balancer, route.targets));
    if (strays.length > 0)
      warnings.push(
        warning("AddressNotAllowed", `The node ${strays[0]} has no address that the host may send traffic to.`),
      );

    // A mirror with no targets stays, so that the Service gets the same address back.
    const standing = requireTargets(readMirrorStatus(mirror, balancer, patience), route);
    const soonestMs = Math.min(afterMs, standing.afterMs ?? Infinity);
    return {
      ingress: standing.ingress,
      warnings: [...warnings, ...standing.warnings],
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
      .watch(this.slices, ({ metadata }) => tell(keyIn(this.mirrors.get(keyOf(metadata)))))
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

  /** A claim's addresses come from the host. A Node's are the tenant's word, so they count only where the claim has none. */
  private targetsOf(name: string, { key, isLocal }: Balancer): { route: Route; strays: string[]; afterMs?: number } {
    const { nodes, slices, claims, config } = this.context;
    const all = nodes.list().sort((a, b) => (a.metadata.name < b.metadata.name ? -1 : 1));
    const local = this.locals.get(name) ?? new LocalTargets();
    this.locals.set(name, local);
    const own = isLocal ? slices.lookUp("service", key) : undefined;
    const { nodes: chosen, afterMs } = own ? local.choose(all, own) : { nodes: eligibleOf(all) };
    const addressFor = (node: Node): string => {
      const { addresses } = claims?.get(claimKeyOf(this.context, node) ?? "")?.status ?? {};
      const isOwnWord = !addresses?.length && config.loadBalancer.host.trustNodes;
      return addressOf(isOwnWord ? node : { ...node, status: { addresses } }, "InternalIP", "ExternalIP") ?? "";
    };
    const hasAddress = (node: Node): boolean => this.isMachine(addressFor(node));
    const strays = chosen.filter((node) => !hasAddress(node)).map(({ metadata }) => metadata.name);
    const targets = [...new Set(chosen.filter(hasAddress).map(addressFor))];
    return { route: { targets, nodes: all, hasAddress, slices: own }, strays, afterMs };
  }

  private async apply<T extends KubeObject>(cache: Informer<T>, resource: Resource<T>, wanted: T): Promise<T> {
    const [key, cached] = [`${resource.kind}/${wanted.metadata.name}`, cache.get(keyOf(wanted.metadata))];
    if (cached && this.applied.get(key) === digestOf([wanted, cached.metadata.resourceVersion])) return cached;
    const stored = await this.context.host.apply(resource, wanted);
    this.applied.set(key, digestOf([wanted, stored.metadata.resourceVersion]));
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
    const annotations = this.mirrors.get(keyOf({ ...this.place, name }))?.metadata.annotations;
    const key =
      annotations?.[MirrorAnnotation.service] ?? ((await this.reservations()).get(name)?.note as string | undefined);
    if (!key || isServed(services.get(key)) || isServed(await tenant.get(Services, refOf(key)))) return undefined;
    const live = await host.get(Services, { ...this.place, name });
    if (live && live.metadata.annotations?.[MirrorAnnotation.cluster] !== (await clusterIdOf(this.context.tenant)))
      return undefined;
    return (await this.removeMirror(name)) ? undefined : { afterMs: 5000 };
  }

  /** A kill can leave a reservation that has neither a Service nor a mirror to bring it up. */
  private async sweepReserved(controller: Controller): Promise<{ afterMs: number }> {
    for (const name of (await this.reservations()).keys()) controller.enqueue(name);
    return { afterMs: 600_000 };
  }

  private async reservations(): Promise<Map<string, Reservation>> {
    return reservationsIn(await this.context.host.get(ConfigMaps, this.ledger.ref));
  }
}
