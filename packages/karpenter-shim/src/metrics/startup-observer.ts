import { getAnnotation } from "@nodeyard/auto-nodes/pools";
import { type Client, Controller, type ControllerMetrics, type Log, type ReconcileResult } from "@nodeyard/kube";
import {
  findCondition,
  getErrorMessage,
  isPlaceholder,
  type MachineClaim,
  type NodeClaim,
  Pods,
} from "@nodeyard/types";
import type { HostInformers, TenantInformers } from "../informers.ts";
import { getNodeClaim } from "../machines/claim.ts";
import { listClaimNames } from "../machines/keys.ts";
import { getMachinePhase } from "../machines/phase.ts";
import type { ShimMetrics } from "../metrics.ts";
import type { Settings } from "../settings.ts";
import { computeMachineStages, computePodStages, type StageSeconds } from "./startup-stages.ts";

interface Dependencies {
  tenant: Pick<Client, "listPages">;
  settings: Settings;
  informers: Pick<HostInformers, "claims"> & Pick<TenantInformers, "nodeClaims" | "nodes">;
  startupSeconds: Pick<ShimMetrics["startupSeconds"], "observe">;
  log: Log;
  metrics: ControllerMetrics;
}

interface Startup {
  uid?: string;
  /** When its claim's stage became Booting. A quick machine may skip that. */
  bootingSince?: string;
  /** Set once the node is Ready. */
  stages?: StageSeconds;
  /** When to look for its pod, in Unix milliseconds. */
  looks?: number[];
  isDone: boolean;
}

/** After a node is Ready. The scheduler backs off for up to 10 s, and a node that no pod waited for costs all three reads. */
const POD_LOOKS_MS = [1000, 5000, 20_000];
/** Small pages, because the tenant chooses the size of a pod. */
const POD_PAGES = { size: 20, max: 15, timeoutMs: 5000 };

/** Observes how long each machine took. It holds no lock and writes nothing, so it cannot slow a launch. */
export class StartupObserver {
  private readonly startups = new Map<string, Startup>();
  /** When each NodeClaim that was made during this session appeared. The tenant's clock may be wrong. */
  private readonly appeared = new Map<string, number>();

  constructor(
    private readonly deps: Dependencies,
    private readonly now: () => number = Date.now,
  ) {}

  async run(signal: AbortSignal): Promise<void> {
    const { settings, informers, log, metrics } = this.deps;
    const { claims, nodeClaims, nodes } = informers;
    await nodeClaims.waitForSync(signal);
    const unsubscribe = nodeClaims.onChange(({ key, before, after }) => {
      if (!after) this.appeared.delete(key);
      else if (before?.metadata.uid !== after.metadata.uid) this.appeared.set(key, this.now());
    });
    // The handler has been called for those that were there already.
    this.appeared.clear();
    await new Controller({ name: "startup-times", log, metrics, reconcile: (name) => this.reconcile(name) })
      .watch(claims, ({ metadata }) => [metadata.name])
      .watch(nodeClaims, (nodeClaim) => listClaimNames(nodeClaim, claims, settings))
      .watch(nodes, () => [])
      .run(signal)
      .finally(unsubscribe);
  }

  async reconcile(name: string): Promise<ReconcileResult> {
    const { settings, informers } = this.deps;
    const claim = informers.claims.get(`${settings.claimNamespace}/${name}`);
    if (!claim) return void this.startups.delete(name);
    // The annotation is the host's, and is there before a machine is observed. So a machine that has it at first sight
    // may have been observed by an earlier leader, whatever the tenant says of its NodeClaim.
    const hasJoined = getAnnotation(claim, "registeredSince") !== undefined;
    const { uid } = claim.metadata;
    const known = this.startups.get(name);
    const startup: Startup = known && known.uid === uid ? known : { uid, isDone: hasJoined };
    this.startups.set(name, startup);
    if (claim.status?.stage === "Booting") startup.bootingSince ??= claim.status.stageSince;

    const nodeClaim = getNodeClaim(informers.nodeClaims, claim);
    if (startup.isDone || !hasJoined || !nodeClaim || getMachinePhase(claim, nodeClaim) !== "initialized") return;
    startup.stages ??= this.observeMachine(claim, nodeClaim, startup);
    startup.looks ??= POD_LOOKS_MS.map((ms) => this.now() + ms);
    if (this.now() >= (startup.looks[0] ?? 0)) {
      startup.looks.shift();
      // Both times are by the tenant's clock, so it does not matter if that is off.
      const pendingMs = parseTime(nodeClaim.metadata.creationTimestamp) - (await this.readOldestPodTime(name));
      const stages = computePodStages(pendingMs, startup.stages);
      if (stages) this.observe(claim, stages);
      startup.isDone = stages !== undefined || startup.looks.length === 0;
    }
    return startup.isDone ? undefined : { afterMs: Math.max(0, (startup.looks[0] ?? 0) - this.now()) };
  }

  private observeMachine(claim: MachineClaim, { metadata }: NodeClaim, { bootingSince }: Startup): StageSeconds {
    const available = findCondition(claim, "Ready");
    const stages = computeMachineStages({
      nodeClaim: this.appeared.get(metadata.name) ?? parseTime(metadata.creationTimestamp),
      claim: parseTime(claim.metadata.creationTimestamp),
      built: parseTime(bootingSince ?? (available?.status === "True" ? available.lastTransitionTime : undefined)),
      joined: parseTime(getAnnotation(claim, "registeredSince")),
      ready: this.now(),
    });
    this.observe(claim, stages);
    return stages;
  }

  private observe({ spec: { pool } }: MachineClaim, stages: StageSeconds): void {
    for (const [stage, seconds] of Object.entries(stages)) this.deps.startupSeconds.observe({ pool, stage }, seconds);
  }

  /** When the oldest pod on a machine's node was created. Infinity if it has none, or they cannot be read. */
  private async readOldestPodTime(claimName: string): Promise<number> {
    const { tenant, informers, log } = this.deps;
    const [node] = informers.nodes.byIndex("claim", claimName);
    if (!node) return Infinity;
    const fieldSelector = `spec.nodeName=${node.metadata.name}`;
    const signal = AbortSignal.timeout(POD_PAGES.timeoutMs);
    let [oldest, pages] = [Infinity, 0];
    try {
      for await (const { items } of tenant.listPages(Pods, { fieldSelector, pageSize: POD_PAGES.size, signal })) {
        for (const { metadata } of items.filter((pod) => !isPlaceholder(pod)))
          oldest = Math.min(oldest, parseTime(metadata.creationTimestamp) || Infinity);
        if (++pages >= POD_PAGES.max) break;
      }
    } catch (error) {
      log.debug({ claim: claimName, error: getErrorMessage(error) }, "cannot read a new node's pods");
    }
    return oldest;
  }
}

function parseTime(text: string | undefined): number {
  return Date.parse(text ?? "");
}
