// Wires the shim together for one tenant. Each part is given only what it uses, and nothing else sees all of them.
import { getAnnotation } from "@nodeyard/auto-nodes/pools";
import { EventRecorder, type Informer, KeyedLock, runTogether } from "@nodeyard/kube";
import type { Service, Term } from "@nodeyard/service";
import type { KubeObject, MachineClaim } from "@nodeyard/types";
import { findNeededGates } from "./bridge/gates.ts";
import { KarpenterHandle } from "./bridge/handle.ts";
import { superviseBridge } from "./bridge/process.ts";
import { serveProvider } from "./bridge/server.ts";
import { createCloudProvider } from "./cloud-provider.ts";
import { createTenantInformers, type HostInformers } from "./informers.ts";
import type { BackoffStore } from "./instance-types/backoff-store.ts";
import type { OfferingBackoffs } from "./instance-types/backoff.ts";
import { CapacityTracker } from "./instance-types/capacity-tracker.ts";
import { Heartbeats } from "./instance-types/heartbeats.ts";
import { KubeletSettingsPoller } from "./instance-types/kubelet-poller.ts";
import { Measurements } from "./instance-types/measurements.ts";
import { InstanceTypeResolver } from "./instance-types/resolver.ts";
import { JoinCheck } from "./join/join-check.ts";
import { runLedgerController } from "./ledger/controller.ts";
import { ensureReservation, openLedger } from "./ledger/ledger.ts";
import { findDrift } from "./machines/drift.ts";
import { GarbageCollectionController } from "./machines/garbage-collection/controller.ts";
import { DeletedClaimCollector } from "./machines/garbage-collection/deleted-claims.ts";
import { OrphanCollector } from "./machines/garbage-collection/orphans.ts";
import { Admission } from "./machines/launch/admission.ts";
import { attemptLaunch } from "./machines/launch/attempt.ts";
import { ClaimCreator } from "./machines/launch/claim-creator.ts";
import { Launcher } from "./machines/launch/launcher.ts";
import { AnnotationsStep } from "./machines/lifecycle/annotations.ts";
import { CloudLabelsStep } from "./machines/lifecycle/cloud-labels.ts";
import { LifecycleController } from "./machines/lifecycle/controller.ts";
import { EvacuationStep } from "./machines/lifecycle/evacuation.ts";
import { FailureStep } from "./machines/lifecycle/failure.ts";
import { HealthStep } from "./machines/lifecycle/health.ts";
import { InitializationStep } from "./machines/lifecycle/initialization.ts";
import { InterruptionStep } from "./machines/lifecycle/interruption.ts";
import { FailedMachineKeeper } from "./machines/lifecycle/keeper.ts";
import { LabelsStep } from "./machines/lifecycle/labels.ts";
import { LivenessStep } from "./machines/lifecycle/liveness.ts";
import { MeasurementStep } from "./machines/lifecycle/measurement.ts";
import { MismatchesStep } from "./machines/lifecycle/mismatches.ts";
import { OutOfServiceStep } from "./machines/lifecycle/out-of-service.ts";
import { NativeIdStep } from "./machines/lifecycle/native-id.ts";
import { PhaseClock } from "./machines/lifecycle/phase-clock.ts";
import { RegistrationStep } from "./machines/lifecycle/registration.ts";
import { deleteOnceDrained } from "./machines/node-drain.ts";
import { NodeStageController } from "./machines/node-stage.ts";
import type { ShimMetrics } from "./metrics.ts";
import { StartupObserver } from "./metrics/startup-observer.ts";
import { ConfiguredPoolReconciler } from "./pools/configured.ts";
import { PoolController } from "./pools/controller.ts";
import { NodeCounter } from "./pools/node-counter.ts";
import { RemovedPoolDrainer } from "./pools/removal/drain.ts";
import { isCapacityExpected } from "./pools/removal/expected-capacity.ts";
import { RemovedPoolReconciler } from "./pools/removal/reconciler.ts";
import type { PoolReports } from "./pools/reports.ts";
import { PoolWriter } from "./pools/writer.ts";
import type { LeaderReadiness } from "./readiness.ts";
import type { Settings } from "./settings.ts";
import { SpareController } from "./spare/controller.ts";
import type { TenantConnection } from "./tenant/connection.ts";
import { TenantMonitor } from "./tenant/monitor.ts";
import type { TenantProbe } from "./tenant/probe.ts";
import { ProvisionerTrigger } from "./workarounds/provisioner-trigger.ts";

/** What lasts as long as the process. */
export interface Shim {
  service: Service;
  settings: Settings;
  hostInformers: HostInformers;
  shimMetrics: ShimMetrics;
  readiness: LeaderReadiness;
  bridgeProgram: string;
}

/** A tenant that is the shim's own, and has its CRDs. */
export interface Session {
  connection: TenantConnection;
  mark: string;
  backoffs: OfferingBackoffs;
  backoffStore: BackoffStore;
  reports: PoolReports;
  probe: TenantProbe;
}

type Runnable = Pick<Informer<KubeObject>, "run" | "waitForSync">;

/** Runs the controllers and Karpenter until the term ends, or the tenant changes so that they must start again. */
export async function runControllers(shim: Shim, term: Term, session: Session): Promise<void> {
  const { settings, hostInformers, shimMetrics } = shim;
  const { log, metrics, flags } = shim.service;
  const { machinesTotal, callSeconds, startupSeconds } = shimMetrics;
  const { connection, backoffs, reports } = session;
  const [host, tenant] = [term.host, connection.client];
  const tenantInformers = createTenantInformers({ tenant, log }, settings);
  const informers = { ...hostInformers, ...tenantInformers };
  const { providers, claims, ledgers, nodeClaims, nodePools, classes, nodes } = informers;
  session.probe.target = { client: tenant, caches: [nodeClaims, nodePools, classes, nodes] };
  const events = new EventRecorder(tenant, "nodeyard", log);
  const joinCheck = new JoinCheck(tenant, settings, log);
  const ledger = openLedger(host, settings);
  const karpenter = new KarpenterHandle();
  const provisioner = new ProvisionerTrigger(karpenter);
  nodeClaims.onChange(({ key, after }) => after ?? provisioner.onNodeClaimDeleted(key));

  // Instance types.
  const measurements = new Measurements(host, informers.measurements, settings.measurements);
  const kubelet = new KubeletSettingsPoller(tenant, settings, log);
  await kubelet.refresh();
  const resolver = new InstanceTypeResolver(providers, settings, measurements, kubelet);
  const heartbeats = new Heartbeats();
  const capacity = new CapacityTracker({ settings, ledger, ledgers, backoffs, heartbeats });

  // A machine's launch, lifecycle and garbage collection never overlap: each holds the lock of its claim's name.
  const locks = new KeyedLock();
  const reserve = (claim: MachineClaim): Promise<void> => ensureReservation({ host, settings, ledger, ledgers }, claim);

  const creator = new ClaimCreator({ host, tenant, settings, providers, ledger, backoffs, log });
  const admission = new Admission({ host, tenant, ledger, claims, backoffs, events, machinesTotal, log });
  const launcher = new Launcher({
    claims,
    resolver,
    joinCheck,
    backoffs,
    ledger,
    provisioner,
    attemptLaunch: (request) => attemptLaunch({ host, settings, claims, ledger, locks, creator, admission }, request),
  });

  const clock = new PhaseClock();
  const keeper = new FailedMachineKeeper({ host, claims });
  const failure = new FailureStep({
    host,
    tenant,
    settings,
    nodes,
    backoffs,
    keeper,
    provisioner,
    events,
    machinesTotal,
    log,
  });
  const steps = {
    failure,
    outOfService: new OutOfServiceStep({ host, tenant, nodes, provisioner, log }),
    health: new HealthStep({ host, settings, nodes }),
    annotations: new AnnotationsStep({ host, settings, clock, nodes }),
    measurement: new MeasurementStep({ nodes, resolver, measurements }),
    registration: new RegistrationStep({ host, tenant }),
    initialization: new InitializationStep({ backoffs, clock }),
    interruption: new InterruptionStep({ host, tenant, nodes, resolver, backoffs, events, machinesTotal, log }),
    evacuation: new EvacuationStep({ tenant, events, machinesTotal }),
    liveness: new LivenessStep({ host, tenant, settings, nodes, clock, karpenter, failure }),
    nativeId: new NativeIdStep({ host, tenant, settings, claims, nodeClaims, nodes, events }),
    cloudLabels: new CloudLabelsStep({ tenant, nodes, events }),
    labels: new LabelsStep({ tenant, nodes, resolver }),
    mismatches: new MismatchesStep({ nodes, clock, events }),
  };
  const machineDeps = { settings, informers, locks, ensureReservation: reserve, log, metrics };
  const lifecycle = new LifecycleController({ ...machineDeps, steps });
  const garbageCollection = new GarbageCollectionController({
    ...machineDeps,
    orphans: new OrphanCollector({ host, tenant, settings, nodes, log }),
    deletedClaims: new DeletedClaimCollector({ host, tenant, nodeClaims, nodes, ledger, provisioner, log }),
  });

  // Pools.
  const counter = new NodeCounter({ settings, claims, nodeClaims, nodePools, nodes });
  const writer = new PoolWriter({ tenant, classes, nodePools, events, log });
  const configured = new ConfiguredPoolReconciler({
    settings,
    resolver,
    capacity,
    backoffs,
    counter,
    joinCheck,
    ledger,
    karpenter,
    provisioner,
    writer,
    reports,
  });
  const drainer = new RemovedPoolDrainer({
    host,
    settings,
    nodeClaims,
    nodes,
    isCapacityExpected: (name) =>
      isCapacityExpected({ settings, nodeClaims, resolver, capacity, heartbeats, counter, joinCheck, karpenter }, name),
  });
  const removed = new RemovedPoolReconciler({ tenant, settings, claims, classes, nodePools, counter, drainer, writer });
  const pools = new PoolController({ settings, informers, configured, removed, reports, log, metrics });
  const caches = Object.values<Runnable>(informers);
  const poolCaches = { settings, claims, nodeClaims, nodes, resolver, capacity, counter };
  const spare = new SpareController({ ...poolCaches, tenant, classes, caches, provisioner, reports, log, metrics });
  joinCheck.onChange = backoffs.onChange = karpenter.onChange = () => pools.enqueueAll();
  ledger.onProblemChange(() => pools.enqueueAll());

  // Karpenter.
  const provider = createCloudProvider({
    host,
    settings,
    claims,
    nodeClaims,
    nodes,
    resolver,
    capacity,
    launcher,
    findDrift: (claim) => findDrift({ settings, resolver, joinCheck, nodeClaims, nodePools, nodes }, claim),
    deleteOnceDrained: (claim) => deleteOnceDrained({ host, tenant, nodes, log }, claim),
  });
  const runBridge = (socket: string, signal: AbortSignal): Promise<void> =>
    superviseBridge(
      {
        program: shim.bridgeProgram,
        socket,
        kubeconfig: flags.tenantKubeconfig ?? flags.kubeconfig,
        batch: settings.batch,
        getIdentity: () => connection.identity,
        getLabelKeys: () => resolver.getLabelKeys(),
        getGates: () => findNeededGates(settings, nodePools.list(), nodeClaims.list()),
        onExit: () => shimMetrics.karpenterExits.inc(),
        onFailure: (reason) => shim.readiness.set(reason),
        handle: karpenter,
        log,
      },
      { ...term, signal },
    );

  const monitor = new TenantMonitor(connection, session.mark, [classes, nodePools, nodeClaims], log);
  const restart = new AbortController();
  await runTogether(AbortSignal.any([term.signal, restart.signal]), [
    async (signal) => {
      log.warn({ change: await monitor.waitForChange(signal) }, "restarting the tenant's controllers");
      restart.abort();
    },
    (signal) => session.backoffStore.run(metrics, signal),
    ...Object.values<Runnable>({ ...tenantInformers }).map((informer) => (signal: AbortSignal) => informer.run(signal)),
    async (signal) => {
      await claims.waitForSync(signal);
      const versions = claims.list().flatMap((claim) => getAnnotation(claim, "version") ?? []);
      await joinCheck.run(versions, signal);
    },
    (signal) => kubelet.run(signal),
    (signal) => heartbeats.run(providers, signal),
    (signal) => runLedgerController({ ledger, ledgers, log, metrics }, signal),
    (signal) => pools.run(signal),
    (signal) => spare.run(signal),
    (signal) => lifecycle.run(signal),
    (signal) => garbageCollection.run(signal),
    (signal) => new NodeStageController({ host, tenant, settings, informers, log, metrics }).run(signal),
    (signal) => new StartupObserver({ tenant, settings, informers, startupSeconds, log, metrics }).run(signal),
    async (signal) => {
      for (const informer of caches) await informer.waitForSync(signal);
      const server = { provider, health: karpenter.health, callSeconds, log };
      shimMetrics.pools.followBackoffs(resolver, backoffs, signal);
      shimMetrics.pools.followSpare(reports, signal);
      await serveProvider(server, (socket) => shimMetrics.karpenter.scrapeDuring(socket, runBridge(socket, signal)));
    },
  ]);
}
