import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { EventRecorder, type Informer, KeyedLock, runTogether } from "@nodeyard/kube";
import { drain, listen, type Service, type Term } from "@nodeyard/service";
import type { KubeObject } from "@nodeyard/types";
import { findNeededGates } from "./bridge/gates.ts";
import { KarpenterHandle, superviseBridge } from "./bridge/process.ts";
import { createBridgeServer } from "./bridge/server.ts";
import { cloudProvider } from "./cloud-provider.ts";
import { type Context, createTenantInformers, type HostInformers } from "./informers.ts";
import type { BackoffStore } from "./instance-types/backoff-store.ts";
import type { OfferingBackoffs } from "./instance-types/backoff.ts";
import { KubeletSettingsPoller } from "./instance-types/kubelet-poller.ts";
import { Measurements } from "./instance-types/measurements.ts";
import { InstanceTypeResolver } from "./instance-types/resolver.ts";
import { JoinCheck } from "./join/join-check.ts";
import { openLedger, repairLedger } from "./ledger/ledger.ts";
import { getAnnotation } from "./machines/claim.ts";
import { MachineController } from "./machines/lifecycle/controller.ts";
import type { ShimMetrics } from "./metrics.ts";
import { PoolController } from "./pools/controller.ts";
import { PoolReports } from "./pools/reports.ts";
import type { LeaderReadiness } from "./readiness.ts";
import type { Settings } from "./settings.ts";
import type { TenantConnection } from "./tenant/connection.ts";
import { TenantMonitor } from "./tenant/monitor.ts";

export interface Shim {
  service: Service;
  settings: Settings;
  caches: HostInformers;
  instruments: ShimMetrics;
  blockage: LeaderReadiness;
  bridge: string;
}

/** A tenant that is the shim's own, and has its CRDs. */
export interface Session {
  connection: TenantConnection;
  mark: string;
  resting: OfferingBackoffs;
  backoffs: BackoffStore;
}

type Cache = Pick<Informer<KubeObject>, "run" | "waitForSync">;

/** Runs the controllers and Karpenter until the term ends, or the tenant changes so that they must start again. */
export async function serveTenant(shim: Shim, term: Term, session: Session): Promise<void> {
  const { service, settings, caches, instruments } = shim;
  const { log, metrics } = service;
  const { connection, resting, backoffs } = session;
  const tenant = connection.client;

  const ownCaches = createTenantInformers({ tenant, log }, settings);
  const measurements = new Measurements(term.host, caches.measured, settings.measurements);
  const kubelet = new KubeletSettingsPoller(tenant, settings, log);
  await kubelet.refresh();
  const context: Context = {
    ...caches,
    ...ownCaches,
    host: term.host,
    tenant,
    settings,
    catalogue: new InstanceTypeResolver(caches.providers, settings, measurements, kubelet),
    measurements,
    resting,
    joinCheck: new JoinCheck(tenant, settings, log),
    karpenter: new KarpenterHandle(),
    ledger: openLedger(term.host, settings),
    locks: new KeyedLock(),
    tenantEvents: new EventRecorder(tenant, "nodeyard", log),
    log,
    metrics,
    instruments,
  };
  ownCaches.nodeClaims.onChange(({ key, after }) => after ?? context.karpenter.noteGone(key));
  const reports = new PoolReports(context);
  const { nodeClaims, nodePools, classes } = ownCaches;
  const monitor = new TenantMonitor(connection, session.mark, [classes, nodePools, nodeClaims], log);
  const ended = new AbortController();
  await runTogether(AbortSignal.any([term.signal, ended.signal]), [
    async (signal) => {
      const change = await monitor.waitForChange(signal);
      if (change) log.warn({ change }, "starting again with the tenant");
      ended.abort();
    },
    (signal) => backoffs.run(metrics, signal),
    ...Object.values<Cache>({ ...ownCaches }).map((cache) => (signal: AbortSignal) => cache.run(signal)),
    async (signal) => {
      await caches.claims.waitForSync(signal);
      await context.joinCheck.run(
        caches.claims.list().flatMap((claim) => getAnnotation(claim, "version") ?? []),
        signal,
      );
    },
    (signal) => kubelet.run(signal),
    (signal) => repairLedger(context, signal),
    (signal) => reports.run(signal),
    (signal) => new PoolController(context, reports).run(signal),
    (signal) => new MachineController(context).run(signal),
    async (signal) => {
      for (const cache of Object.values<Cache>({ ...caches, ...ownCaches })) await cache.waitForSync(signal);
      await runKarpenter(shim, context, connection, { ...term, signal });
    },
  ]);
}

async function runKarpenter(
  { bridge, service, blockage }: Shim,
  context: Context,
  connection: TenantConnection,
  term: Term,
): Promise<void> {
  const { flags, log } = service;
  // Only this user can enter the directory, so only this user can reach the socket.
  const directory = await mkdtemp(join(tmpdir(), "shim-"));
  const socket = join(directory, "socket");
  const server = createBridgeServer(cloudProvider(context), context);
  try {
    await listen(server, { path: socket, backlog: 2048 }, "TMPDIR");
    await superviseBridge(
      {
        program: bridge,
        socket,
        kubeconfig: flags.tenantKubeconfig ?? flags.kubeconfig,
        identity: () => connection.identity,
        labelKeys: () => context.catalogue.getLabelKeys(),
        gates: () => findNeededGates(context.settings, context.nodePools.list(), context.nodeClaims.list()),
        onExit: () => context.instruments.karpenterExits.inc(),
        onFailure: (failure) => blockage.set(failure),
        handle: context.karpenter,
        log,
      },
      term,
    );
  } finally {
    await drain(server);
    await rm(directory, { recursive: true, force: true });
  }
}
