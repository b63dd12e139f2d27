import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import {
  backoffMs,
  EventRecorder,
  type Identity,
  type Informer,
  installDefinition,
  KeyedLock,
  Ledger,
  pause,
  runTogether,
} from "@nodeyard/kube";
import { drain, listen, type Service, type Term } from "@nodeyard/service";
import { customResourceDefinition, type KubeObject, machineClassDefinition, messageOf } from "@nodeyard/types";
import { karpenterDefinitions, KarpenterHandle, superviseBridge } from "./bridge/process.ts";
import { bridgeServer } from "./bridge/server.ts";
import { Catalogue } from "./catalogue/catalogue.ts";
import { ClusterKubelet } from "./catalogue/cluster-kubelet.ts";
import { Measurements } from "./catalogue/measurements.ts";
import { RestingOfferings } from "./catalogue/resting.ts";
import { cloudProvider } from "./cloud-provider.ts";
import { type Context, type HostCaches, tenantCaches } from "./context.ts";
import type { Instruments } from "./instruments.ts";
import { JoinCheck } from "./join/target.ts";
import { annotationOf } from "./machines/claim.ts";
import { MachineController } from "./machines/controller.ts";
import { strandedMachines } from "./machines/reservation.ts";
import { PoolController } from "./pools/controller.ts";
import { applyTaintsWithoutDrift } from "./pools/rehash.ts";
import { PoolReports } from "./pools/reports.ts";
import type { Settings } from "./settings.ts";

export interface Shim {
  service: Service;
  settings: Settings;
  caches: HostCaches;
  instruments: Instruments;
  bridge: string;
}

type Cache = Pick<Informer<KubeObject>, "run" | "synced">;

/** One term as the leader. */
export async function lead(shim: Shim, term: Term): Promise<void> {
  const { service, settings, caches, instruments } = shim;
  const { log, metrics } = service;
  const stranded = await strandedMachines(term.host, settings);
  if (stranded) throw new Error(stranded);
  await prepareTenant(shim, term);

  const ownCaches = tenantCaches(service, settings);
  const measurements = new Measurements(term.host, caches.measured, settings.measurements);
  const kubelet = new ClusterKubelet(term.tenant, settings, log);
  await kubelet.refresh();
  const context: Context = {
    ...caches,
    ...ownCaches,
    host: term.host,
    tenant: term.tenant,
    settings,
    catalogue: new Catalogue(caches.providers, settings, measurements, kubelet),
    measurements,
    resting: new RestingOfferings(),
    joinCheck: new JoinCheck(term.tenant, settings, log),
    karpenter: new KarpenterHandle(),
    ledger: new Ledger(term.host, settings.ledger),
    locks: new KeyedLock(),
    tenantEvents: new EventRecorder(term.tenant, "nodeyard", log),
    log,
    metrics,
    instruments,
  };
  ownCaches.nodeClaims.onChange(({ key, after }) => after ?? context.karpenter.noteGone(key));
  const reports = new PoolReports(context);
  await runTogether(term.signal, [
    ...Object.values<Cache>({ ...ownCaches }).map((cache) => (signal: AbortSignal) => cache.run(signal)),
    async (signal) => {
      await caches.claims.synced(signal);
      await context.joinCheck.run(
        caches.claims.list().flatMap((claim) => annotationOf(claim, "version") ?? []),
        signal,
      );
    },
    (signal) => kubelet.run(signal),
    (signal) => reports.run(signal),
    (signal) => new PoolController(context, reports).run(signal),
    (signal) => new MachineController(context).run(signal),
    async (signal) => {
      for (const cache of Object.values<Cache>({ ...caches, ...ownCaches })) await cache.synced(signal);
      await runKarpenter(shim, context, { ...term, signal });
    },
  ]);
}

/** The tenant may not be up yet, so this keeps trying. */
async function prepareTenant({ bridge, service, settings }: Shim, { tenant, signal }: Term): Promise<void> {
  const definitions = [...(await karpenterDefinitions(bridge)), customResourceDefinition(machineClassDefinition)];
  for (let failures = 1; !signal.aborted; failures++) {
    try {
      await Promise.all(definitions.map((definition) => installDefinition(tenant, definition)));
      await applyTaintsWithoutDrift(tenant, settings);
      return;
    } catch (error) {
      service.log.warn({ error: messageOf(error) }, "cannot install the tenant's CRDs and NodePools, retrying");
      await pause(backoffMs({ initialMs: 500, maxMs: 10_000 }, failures), signal);
    }
  }
}

async function runKarpenter({ bridge, service }: Shim, context: Context, term: Term): Promise<void> {
  const { flags, log } = service;
  // Only this user can enter the directory, so only this user can reach the socket.
  const directory = await mkdtemp(join(tmpdir(), "shim-"));
  const socket = join(directory, "socket");
  const server = bridgeServer(cloudProvider(context), context);
  try {
    await listen(server, { path: socket, backlog: 2048 }, "TMPDIR");
    const kubeconfig = flags.tenantKubeconfig ?? flags.kubeconfig;
    const labelKeys = (): Set<string> => context.catalogue.labelKeys();
    const [handle, repairsNodes] = [context.karpenter, context.settings.repair.enabled];
    const route = (): Promise<Identity> => term.tenant.route();
    await superviseBridge({ program: bridge, socket, kubeconfig, route, labelKeys, repairsNodes, handle, log }, term);
  } finally {
    await drain(server);
    await rm(directory, { recursive: true, force: true });
  }
}
