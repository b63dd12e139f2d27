import { findSpareProblem, type PoolInstanceTypes } from "@nodeyard/auto-nodes/pools";
import type { Pool } from "@nodeyard/config/karpenter-shim";
import { type Client, hasCode, type Log } from "@nodeyard/kube";
import {
  type Deployment,
  Deployments,
  DO_NOT_DISRUPT,
  getClaimCost,
  getErrorMessage,
  groupBy,
  isConditionTrue,
  type MachineClass,
  NodeClaims,
  Nodes,
  type Pod,
  type ReportedSpare,
  type ResourceList,
  type Spare,
} from "@nodeyard/types";
import type { NotReadyReason } from "../not-ready-reason.ts";
import type { ProvisionerTrigger } from "../workarounds/provisioner-trigger.ts";
import { NodeSizer } from "./node-size.ts";
import {
  buildDeployment,
  DEFAULT_PAUSE_IMAGE,
  findPauseImage,
  getDeploymentRef,
  needsOtherImage,
  PRIORITY_CLASS,
  PriorityClasses,
} from "./placeholders.ts";
import { listMachines, listSupplies, type Machine, observeReplacements, type PoolCaches } from "./pool-state.ts";
import { isNodeIdle, readPlaceholders, readWaitingPods } from "./read-pods.ts";
import {
  buildSpareReport,
  describeForbidden,
  describeRefusal,
  PRIORITY_CLASS_CONFLICT,
  type SpareMachine,
} from "./report.ts";
import { Suspension } from "./suspension.ts";
import { computeDemand, isFull, type Supply } from "./waiting-pods.ts";

/** For a node's size, and for the cost in the report. A deletion reads live. */
const CACHE_MS = 20_000;

export interface SpareDependencies extends PoolCaches {
  tenant: Client;
  provisioner: Pick<ProvisionerTrigger, "wakeAfterDeletion">;
  log: Log;
}

/** Keeps one pool's placeholders. What it remembers is found again after a restart, at the cost of one machine at most. */
export class SpareReconciler {
  private readonly suspension = new Suspension();
  /** The claims of the machines that have placeholders, or had them until the suspension. */
  private holders = new Set<string>();
  private idle = { sinceMs: 0, nodes: new Map<string, boolean>() };
  private image?: string;
  private readonly sizer: NodeSizer;
  /** What each placeholder requests. */
  private size: ResourceList;
  private measuredAtMs = -Infinity;
  private deployment?: Deployment;

  constructor(
    private readonly deps: SpareDependencies,
    private readonly pool: Pool,
    private readonly spare: Spare,
  ) {
    this.sizer = new NodeSizer(deps.tenant);
    this.size = spare.resources ?? {};
  }

  async reconcile(owner: MachineClass, poolTypes: PoolInstanceTypes): Promise<ReportedSpare> {
    const { deps, pool, spare, suspension } = this;
    const placeholders = await readPlaceholders(deps.tenant, pool.name);
    const byNode = groupBy(placeholders, ({ spec }) => spec?.nodeName);
    const machines = listMachines(deps, pool.name);
    const holding = machines.filter(({ node }) => node && byNode.has(node.metadata.name));
    const names = holding.map(({ claim }) => claim.metadata.name);
    this.holders = new Set([...names, ...(suspension.reason ? this.holders : [])]);
    const supplies = listSupplies(deps);
    // After a restart in a suspension, the placeholders come back once, and so show which machines are spare.
    if (this.deployment) await this.makeWay(poolTypes, machines, supplies);
    const own = supplies.filter((supply) => supply.pool === pool);
    const mayLaunch = byNode.has(undefined) && own.some(({ capacity }) => capacity.count > 0);
    if (!spare.resources && (mayLaunch || performance.now() - this.measuredAtMs > CACHE_MS)) {
      this.size = await this.sizer.measure(own, machines);
      this.measuredAtMs = performance.now();
    }
    await this.chooseImage(placeholders.filter(({ spec }) => spec?.nodeName));

    const problem = findSpareProblem(poolTypes);
    const isOff = suspension.reason ?? problem?.reason === "NoFittingType";
    const refusal = await this.apply(owner, isOff ? 0 : spare.count, placeholders.length);
    return buildSpareReport(spare, {
      machines: isOff ? [] : await this.describeMachines(holding, byNode),
      supplies: own,
      size: this.size,
      deployment: this.deployment,
      problem: refusal ?? problem,
      suspension: suspension.reason,
    });
  }

  private async describeMachines(holding: Machine[], byNode: Map<string | undefined, Pod[]>): Promise<SpareMachine[]> {
    const { deps } = this;
    if (performance.now() - this.idle.sinceMs > CACHE_MS) this.idle = { sinceMs: performance.now(), nodes: new Map() };
    const machines: SpareMachine[] = [];
    for (const { claim, node } of holding) {
      if (!node || !isConditionTrue(node, "Ready")) continue;
      const [{ name }, type] = [node.metadata, deps.resolver.findType(claim)];
      const isIdle = this.idle.nodes.get(name) ?? (await isNodeIdle(deps.tenant, name));
      this.idle.nodes.set(name, isIdle);
      machines.push({
        name: claim.metadata.name,
        placeholders: byNode.get(name)?.length ?? 0,
        isIdle,
        cost: getClaimCost(claim, undefined) ?? type?.cost,
        allocatable: type?.allocatable,
      });
    }
    return machines;
  }

  /** First the placeholders go, which may be enough. Then their machines do, one at a time. */
  private async makeWay(poolTypes: PoolInstanceTypes, machines: Machine[], supplies: Supply[]): Promise<void> {
    const { deps, pool, suspension } = this;
    const holders = machines.filter(({ claim }) => this.holders.has(claim.metadata.name));
    const before = suspension.reason;
    const pods = before || supplies.some(({ capacity }) => isFull(capacity)) ? readWaitingPods(deps.tenant) : [];
    const demand = await computeDemand(
      pool,
      holders.map(({ claim }) => claim),
      pods,
      supplies,
    );
    const replacements = observeReplacements(deps, poolTypes);
    const isBlocked = suspension.update({ ...demand, ...replacements }, performance.now());
    if (before !== suspension.reason)
      deps.log.info(
        { pool: pool.name, reason: suspension.reason },
        before && !suspension.reason ? "restoring spare capacity" : "giving up spare capacity",
      );
    if (!before || !isBlocked || replacements.hasLeavingMachine) return;

    for (const { claim, nodeClaim, node } of holders) {
      if (!node || node.metadata.annotations?.[DO_NOT_DISRUPT] === "true") continue;
      if (!replacements.isReplacementBlocked && !demand.isInTheWay(claim)) continue;
      if (!(await isNodeIdle(deps.tenant, node.metadata.name))) continue;
      deps.log.info({ pool: pool.name, claim: claim.metadata.name }, "deleting a spare machine to free capacity");
      deps.provisioner.wakeAfterDeletion(nodeClaim.metadata.name);
      return deps.tenant.delete(NodeClaims, nodeClaim.metadata);
    }
  }

  private async chooseImage(placed: Pod[]): Promise<void> {
    const { tenant, settings } = this.deps;
    this.image ??=
      (await tenant.get(Deployments, getDeploymentRef(this.pool.name)))?.spec?.template.spec?.containers[0]?.image ??
      settings.joinNode.containerd.pauseImage ??
      DEFAULT_PAUSE_IMAGE;
    const node = needsOtherImage(placed) && (await tenant.get(Nodes, { name: placed[0]?.spec?.nodeName ?? "" }));
    if (node) this.image = findPauseImage(node, [this.image, settings.joinNode.containerd.pauseImage]) ?? this.image;
  }

  /** The API server stores nothing while the Deployment is as wanted, and its reply has the status. */
  private async apply(owner: MachineClass, replicas: number, existing: number): Promise<NotReadyReason | undefined> {
    const { tenant, settings } = this.deps;
    const { image = DEFAULT_PAUSE_IMAGE, size } = this;
    const joinTaints = settings.joinNode.nodeRegistration.taints;
    try {
      if (existing < replicas && !(await this.applyPriorityClass())) return PRIORITY_CLASS_CONFLICT;
      this.deployment = await tenant.apply(
        Deployments,
        buildDeployment(this.pool, { replicas, image, joinTaints, size, owner }),
      );
      return undefined;
    } catch (error) {
      if (hasCode(error, 403)) return describeForbidden(getErrorMessage(error));
      // An admission webhook that does not answer gives a 500.
      if ([400, 422, 500].some((code) => hasCode(error, code))) return describeRefusal(getErrorMessage(error));
      throw error;
    }
  }

  private async applyPriorityClass(): Promise<boolean> {
    try {
      await this.deps.tenant.apply(PriorityClasses, PRIORITY_CLASS);
      return true;
    } catch (error) {
      // An admission policy's refusal names no field.
      if (hasCode(error, 422) && error.status.details?.causes?.some(({ reason }) => reason?.startsWith("FieldValue")))
        return false;
      throw error;
    }
  }
}
