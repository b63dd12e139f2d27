import { isDeepStrictEqual } from "node:util";
import { Controller, hasFinalizer, Informer, type ReconcileResult, runTogether } from "@nodeyard/kube";
import {
  BACK_END_ANNOTATION,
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
  FINALIZER,
  type LoadBalancer,
  type LoadBalancerStatus,
  parseLoadBalancer,
  wantsLoadBalancer,
} from "../balancers/load-balancer.ts";
import { LocalTargets } from "../balancers/local-targets.ts";
import { requireTargets, type Route } from "../balancers/reachability.ts";
import { filterEligibleNodes, findNodeAddress } from "../balancers/targets.ts";
import { type Context, getServiceKey } from "../context.ts";
import { buildPlan } from "./build-plan.ts";
import { closeNodePorts, routeBalancer } from "./node-ports.ts";
import { formatSocket, getPlanName, parsePlan, type Plan, PLAN_KEY } from "./plan.ts";
import { allocatePorts, type AllocationInput, getPublicAddress, isProxyNode } from "./port-allocation.ts";
import { ProxyReports } from "./proxies.ts";
import { buildNginxStatus } from "./status.ts";

const QUEUE_KEY = "plan";
/** The changes of a burst share one plan, and so one reload. A continuing burst delays it by at most MAX_DELAY_MS. */
const QUIET_MS = 50;
const MAX_DELAY_MS = 750;

/** One plan for all Services, because they compete for ports. A Service's status is read from the last one written. */
export class NginxBackEnd implements BackEnd {
  private readonly ref: Required<ObjectRef>;
  private readonly reports: ProxyReports;
  private readonly pods: Informer<Pod, "hostPort">;
  private readonly plans: Informer<ConfigMap>;
  private planned?: Map<string, { uid: string; status: LoadBalancerStatus }>;
  private localTargets = new Map<string, LocalTargets>();
  private readonly pendingRemovals = new Set<string>();

  constructor(private readonly context: Context) {
    const { tenant, namespace, tenantName, log } = context;
    this.ref = { namespace, name: getPlanName(tenantName) };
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
      indexes: { hostPort: (pod) => listHostPorts(pod) },
    });
  }

  async ensure(service: Service, balancer: LoadBalancer): Promise<LoadBalancerStatus> {
    const { key, uid, isRestricted } = balancer;
    const { tenant, config, events } = this.context;
    const entry = this.planned?.get(key);
    const mustClose = isRestricted && !config.loadBalancer.nodePortsFirewalled;
    const refusal = mustClose ? await closeNodePorts(tenant, events, service) : undefined;
    if (refusal) return { ingress: [], warnings: [refusal] };
    const routed = routeBalancer(balancer, config.loadBalancer.nodePortsFirewalled);
    if (routed.ports.length < balancer.ports.length) return { ingress: [], warnings: routed.warnings };
    return entry?.uid === uid ? entry.status : { ingress: [], warnings: [], isWaiting: true };
  }

  remove({ metadata }: Service): Promise<boolean> {
    if (!this.planned) this.pendingRemovals.add(toKey(metadata));
    return Promise.resolve(this.planned !== undefined && !this.planned.has(toKey(metadata)));
  }

  run(onChange: (key: string) => void, signal: AbortSignal): Promise<void> {
    const { services, nodes, slices, log, metrics } = this.context;
    let [firstChange, lastChange] = [Infinity, 0];
    const reconcile = async (): Promise<ReconcileResult | void> => {
      const now = performance.now();
      if (now - lastChange < QUIET_MS / 2 && now - firstChange < MAX_DELAY_MS) return { afterMs: QUIET_MS };
      firstChange = Infinity;
      return this.replan(onChange);
    };
    const controller = new Controller({ name: "plan", log, metrics, reconcile });
    const scheduleReplan = (isRelevant: unknown = true): [] => {
      if (!isRelevant) return [];
      lastChange = performance.now();
      firstChange = Math.min(firstChange, lastChange);
      controller.enqueue(QUEUE_KEY, QUIET_MS);
      return [];
    };
    const isLocal = (key: string | undefined): boolean =>
      services.get(key ?? "")?.spec?.externalTrafficPolicy === "Local";
    controller
      .watch(services, (service) => scheduleReplan(this.isManaged(service)))
      .watch(nodes, () => scheduleReplan())
      .watch(slices, (slice) => scheduleReplan(isLocal(getServiceKey(slice))))
      .watch(this.pods, (pod) => scheduleReplan(listHostPorts(pod).length > 0))
      .watch(this.plans, () => scheduleReplan())
      .watch(this.reports.leases, () => []);
    scheduleReplan();
    const loops = [controller, this.pods, this.plans];
    return runTogether(signal, [
      (stop) => this.reports.run(scheduleReplan, stop),
      ...loops.map((loop) => (stop: AbortSignal) => loop.run(stop)),
    ]);
  }

  private isManaged(service: Service): boolean {
    const isAdopted =
      service.metadata.annotations?.[BACK_END_ANNOTATION] === "nginx" && hasFinalizer(service, FINALIZER);
    return isAdopted && wantsLoadBalancer(service, this.context.config.loadBalancer.class);
  }

  private async replan(onChange: (key: string) => void): Promise<ReconcileResult> {
    const { tenant, services, nodes, slices, config } = this.context;
    const stored = await tenant.get(ConfigMaps, this.ref);
    const balancers = services
      .list()
      .filter((service) => this.isManaged(service))
      .map((service) => routeBalancer(parseLoadBalancer(service), config.loadBalancer.nodePortsFirewalled));
    const all = nodes.list().sort((a, b) => (a.metadata.name < b.metadata.name ? -1 : 1));
    const [eligible, proxyNodes] = [
      filterEligibleNodes(all),
      all.filter((node) => isProxyNode(node, config.loadBalancer.nginx.nodeSelector)),
    ];
    const allocations = allocatePorts(
      balancers,
      this.buildAllocationInput(balancers, proxyNodes, parsePlan(stored?.data)),
    );

    const targets = listAddresses(eligible);
    this.localTargets = new Map(
      balancers.flatMap(({ key, isLocal, clusterIp }) =>
        isLocal && !clusterIp ? [[key, this.localTargets.get(key) ?? new LocalTargets()]] : [],
      ),
    );
    let afterMs = Infinity;
    const shared: Route = { targets, nodes: all, hasAddress: (node) => listAddresses([node]).length > 0 };
    const ownRoutes = new Map<string, Route>();
    for (const { key, clusterIp } of balancers) if (clusterIp) ownRoutes.set(key, { ...shared, targets: [clusterIp] });
    for (const [key, local] of this.localTargets) {
      const own = slices.byIndex("service", key);
      const chosen = local.choose(all, own);
      ownRoutes.set(key, { ...shared, targets: listAddresses(chosen.nodes), slices: own });
      afterMs = Math.min(afterMs, chosen.afterMs ?? Infinity);
    }
    const plan = buildPlan(allocations, targets, (key) => ownRoutes.get(key)?.targets);
    const data = { [PLAN_KEY]: JSON.stringify(plan) };
    if (!stored) await tenant.create(ConfigMaps, { metadata: this.ref, data });
    else if (!isDeepStrictEqual(stored.data, data)) await tenant.update(ConfigMaps, { ...stored, data });

    const reports = this.reports.current();
    const proxies = proxyNodes.flatMap((node) => {
      const [report, address] = [reports.get(node.metadata.name), getPublicAddress(node)];
      return report && address ? [{ ...report, node: node.metadata.name, address }] : [];
    });
    const before = this.planned;
    this.planned = new Map(
      balancers.map(({ key, uid, ingressIps }) => {
        const allocation = allocations.get(key) ?? { listeners: [], isComplete: false, warnings: [] };
        const status = requireTargets(buildNginxStatus(allocation, proxies, ingressIps), ownRoutes.get(key) ?? shared);
        return [key, { uid, status }];
      }),
    );
    for (const key of new Set([...(before?.keys() ?? this.pendingRemovals), ...this.planned.keys()])) {
      if (!before || !isDeepStrictEqual(before.get(key), this.planned.get(key))) onChange(key);
    }
    return afterMs === Infinity ? undefined : { afterMs };
  }

  private buildAllocationInput(
    balancers: LoadBalancer[],
    proxyNodes: Node[],
    previous: Plan | undefined,
  ): AllocationInput {
    const findPodsUsing = (socket: string): Map<string, string> =>
      new Map(
        this.pods.byIndex("hostPort", socket).map(({ metadata, spec }) => [spec?.nodeName ?? "", toKey(metadata)]),
      );
    return {
      nodes: new Map(proxyNodes.map((node) => [node.metadata.name, getPublicAddress(node)])),
      reservedPorts: this.context.config.loadBalancer.nginx.reservedPorts,
      hostPorts: new Map(
        balancers.flatMap(({ ports }) => ports.map(formatSocket)).map((socket) => [socket, findPodsUsing(socket)]),
      ),
      previous: previous?.listeners ?? [],
    };
  }
}

function listAddresses(nodes: Node[]): string[] {
  return nodes.flatMap((node) => findNodeAddress(node, "InternalIP", "ExternalIP") ?? []);
}

function listHostPorts({ spec }: Pod): string[] {
  return spec?.containers[0]?.ports?.map(({ protocol = "TCP", hostPort }) => `${protocol}/${hostPort}`) ?? [];
}
