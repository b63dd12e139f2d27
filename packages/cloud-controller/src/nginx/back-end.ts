import { isDeepStrictEqual } from "node:util";
import { Controller, hasFinalizer, Informer, type ReconcileResult, runTogether } from "@nodeyard/kube";
import {
  type ConfigMap,
  ConfigMaps,
  type Node,
  type ObjectRef,
  type Pod,
  Pods,
  type Service,
  toKey,
} from "@nodeyard/types";
import {
  type BackEnd,
  type Balancer,
  balancerOf,
  FINALIZER,
  MARK,
  type Standing,
  wantsBalancer,
} from "../balancers/balancer.ts";
import { LocalTargets } from "../balancers/local-targets.ts";
import { requireTargets, type Route } from "../balancers/reachability.ts";
import { addressOf, eligibleOf } from "../balancers/targets.ts";
import { type Context, serviceKeyOf } from "../context.ts";
import { allot, type Ground, isProxyNode, publicAddressOf } from "./allotment.ts";
import { fitPlan } from "./limits.ts";
import { closeNodePorts, routeBalancer } from "./node-ports.ts";
import { type Plan, PLAN_KEY, planIn, planNameOf, socketOf } from "./plan.ts";
import { ProxyReports } from "./proxies.ts";
import { standingOf } from "./status.ts";

const PLAN = "plan";
/** The changes of a burst share one plan, and so one reload. A burst that goes on is cut at the second of these. */
const SETTLE_MS = 50;
const LONGEST_WAIT_MS = 750;

/** One plan for all Services, because they compete for ports. A Service's standing is read from the last one written. */
export class NginxBalancers implements BackEnd {
  private readonly ref: Required<ObjectRef>;
  private readonly reports: ProxyReports;
  private readonly pods: Informer<Pod, "hostPort">;
  private readonly plans: Informer<ConfigMap>;
  private planned?: Map<string, { uid: string; standing: Standing }>;
  private locals = new Map<string, LocalTargets>();
  private readonly awaited = new Set<string>();

  constructor(private readonly context: Context) {
    const { tenant, namespace, tenantName, log } = context;
    this.ref = { namespace, name: planNameOf(tenantName) };
    this.reports = new ProxyReports(tenant, context);
    this.plans = new Informer(tenant, ConfigMaps, { namespace, log, fieldSelector: `metadata.name=${this.ref.name}` });
    this.pods = new Informer(tenant, Pods, {
      log,
      fieldSelector: "status.phase!=Succeeded,status.phase!=Failed",
      trim: ({ metadata: { namespace, name, uid, resourceVersion }, spec }) => {
        const ports = [...(spec?.containers ?? []), ...(spec?.initContainers ?? [])].flatMap(
          (container) => container.ports ?? [],
        );
        const containers = [{ name: "", ports: ports.filter(({ hostPort }) => hostPort) }];
        return { metadata: { namespace, name, uid, resourceVersion }, spec: { nodeName: spec?.nodeName, containers } };
      },
      indexes: { hostPort: (pod) => hostPortsOf(pod) },
    });
  }

  async ensure(service: Service, balancer: Balancer): Promise<Standing> {
    const { key, uid, isRestricted } = balancer;
    const { tenant, config, events } = this.context;
    const entry = this.planned?.get(key);
    const mustClose = isRestricted && !config.loadBalancer.nodePortsFirewalled;
    const refusal = mustClose ? await closeNodePorts(tenant, events, service) : undefined;
    if (refusal) return { ingress: [], warnings: [refusal] };
    const routed = routeBalancer(balancer, config.loadBalancer.nodePortsFirewalled);
    if (routed.ports.length < balancer.ports.length) return { ingress: [], warnings: routed.warnings };
    return entry?.uid === uid ? entry.standing : { ingress: [], warnings: [], isWaiting: true };
  }

  remove({ metadata }: Service): Promise<boolean> {
    if (!this.planned) this.awaited.add(toKey(metadata));
    return Promise.resolve(this.planned !== undefined && !this.planned.has(toKey(metadata)));
  }

  run(onChange: (key: string) => void, signal: AbortSignal): Promise<void> {
    const { services, nodes, slices, log, metrics } = this.context;
    let [firstChange, lastChange] = [Infinity, 0];
    const reconcile = async (): Promise<ReconcileResult | void> => {
      const now = performance.now();
      if (now - lastChange < SETTLE_MS / 2 && now - firstChange < LONGEST_WAIT_MS) return { afterMs: SETTLE_MS };
      firstChange = Infinity;
      return this.replan(onChange);
    };
    const controller = new Controller({ name: "plan", log, metrics, reconcile });
    const soon = (isRelevant: unknown = true): [] => {
      if (!isRelevant) return [];
      lastChange = performance.now();
      firstChange = Math.min(firstChange, lastChange);
      controller.enqueue(PLAN, SETTLE_MS);
      return [];
    };
    const isLocal = (key: string | undefined): boolean =>
      services.get(key ?? "")?.spec?.externalTrafficPolicy === "Local";
    controller
      .watch(services, (service) => soon(this.isOurs(service)))
      .watch(nodes, () => soon())
      .watch(slices, (slice) => soon(isLocal(serviceKeyOf(slice))))
      .watch(this.pods, (pod) => soon(hostPortsOf(pod).length > 0))
      .watch(this.plans, () => soon())
      .watch(this.reports.leases, () => []);
    soon();
    const loops = [controller, this.pods, this.plans];
    return runTogether(signal, [
      (stop) => this.reports.run(soon, stop),
      ...loops.map((loop) => (stop: AbortSignal) => loop.run(stop)),
    ]);
  }

  private isOurs(service: Service): boolean {
    const isAdopted = service.metadata.annotations?.[MARK] === "nginx" && hasFinalizer(service, FINALIZER);
    return isAdopted && wantsBalancer(service, this.context.config.loadBalancer.class);
  }

  private async replan(onChange: (key: string) => void): Promise<ReconcileResult> {
    const { tenant, services, nodes, slices, config } = this.context;
    const stored = await tenant.get(ConfigMaps, this.ref);
    const balancers = services
      .list()
      .filter((service) => this.isOurs(service))
      .map((service) => routeBalancer(balancerOf(service), config.loadBalancer.nodePortsFirewalled));
    const all = nodes.list().sort((a, b) => (a.metadata.name < b.metadata.name ? -1 : 1));
    const [eligible, proxyNodes] = [
      eligibleOf(all),
      all.filter((node) => isProxyNode(node, config.loadBalancer.nginx.nodeSelector)),
    ];
    const allotments = allot(balancers, this.groundFor(balancers, proxyNodes, planIn(stored?.data)));

    const targets = addressesOf(eligible);
    this.locals = new Map(
      balancers.flatMap(({ key, isLocal, clusterIp }) =>
        isLocal && !clusterIp ? [[key, this.locals.get(key) ?? new LocalTargets()]] : [],
      ),
    );
    let afterMs = Infinity;
    const shared: Route = { targets, nodes: all, hasAddress: (node) => addressesOf([node]).length > 0 };
    const ownRoutes = new Map<string, Route>();
    for (const { key, clusterIp } of balancers) if (clusterIp) ownRoutes.set(key, { ...shared, targets: [clusterIp] });
    for (const [key, local] of this.locals) {
      const own = slices.byIndex("service", key);
      const chosen = local.choose(all, own);
      ownRoutes.set(key, { ...shared, targets: addressesOf(chosen.nodes), slices: own });
      afterMs = Math.min(afterMs, chosen.afterMs ?? Infinity);
    }
    const plan = fitPlan(allotments, targets, (key) => ownRoutes.get(key)?.targets);
    const data = { [PLAN_KEY]: JSON.stringify(plan) };
    if (!stored) await tenant.create(ConfigMaps, { metadata: this.ref, data });
    else if (!isDeepStrictEqual(stored.data, data)) await tenant.update(ConfigMaps, { ...stored, data });

    const reports = this.reports.current();
    const proxies = proxyNodes.flatMap((node) => {
      const [report, address] = [reports.get(node.metadata.name), publicAddressOf(node)];
      return report && address ? [{ ...report, node: node.metadata.name, address }] : [];
    });
    const before = this.planned;
    this.planned = new Map(
      balancers.map(({ key, uid, published }) => {
        const allotment = allotments.get(key) ?? { listeners: [], isComplete: false, warnings: [] };
        const standing = requireTargets(standingOf(allotment, proxies, published), ownRoutes.get(key) ?? shared);
        return [key, { uid, standing }];
      }),
    );
    for (const key of new Set([...(before?.keys() ?? this.awaited), ...this.planned.keys()])) {
      if (!before || !isDeepStrictEqual(before.get(key), this.planned.get(key))) onChange(key);
    }
    return afterMs === Infinity ? undefined : { afterMs };
  }

  private groundFor(balancers: Balancer[], proxyNodes: Node[], previous: Plan | undefined): Ground {
    const podsOn = (socket: string): Map<string, string> =>
      new Map(
        this.pods.byIndex("hostPort", socket).map(({ metadata, spec }) => [spec?.nodeName ?? "", toKey(metadata)]),
      );
    return {
      nodes: new Map(proxyNodes.map((node) => [node.metadata.name, publicAddressOf(node)])),
      reservedPorts: this.context.config.loadBalancer.nginx.reservedPorts,
      hostPorts: new Map(
        balancers.flatMap(({ ports }) => ports.map(socketOf)).map((socket) => [socket, podsOn(socket)]),
      ),
      previous: previous?.listeners ?? [],
    };
  }
}

function addressesOf(nodes: Node[]): string[] {
  return nodes.flatMap((node) => addressOf(node, "InternalIP", "ExternalIP") ?? []);
}

function hostPortsOf({ spec }: Pod): string[] {
  return spec?.containers[0]?.ports?.map(({ protocol = "TCP", hostPort }) => `${protocol}/${hostPort}`) ?? [];
}
