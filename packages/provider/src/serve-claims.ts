import { type Client, type Controller, EventRecorder, type Informer, Ledger, runTogether } from "@nodeyard/kube";
import type { Service } from "@nodeyard/service";
import { ConfigMaps, getMachineId, MachineClaims, type NodeProvider, NodeProviders } from "@nodeyard/types";
import type { BackEnds, Changes } from "./back-end.ts";
import { BootLogs } from "./boot-logs/boot-logs.ts";
import { createClaimController } from "./claims/controller.ts";
import { findEntries } from "./claims/rebuild-ledger.ts";
import { createStageController } from "./claims/stage.ts";
import { createConditionsController } from "./conditions/controller.ts";
import { type Context, listBackEnds } from "./context.ts";
import { createGarbageCollector } from "./garbage-collection/controller.ts";
import { createNodeTypesController, withdrawHeartbeats } from "./node-types/controller.ts";
import { UsageRecorder } from "./usage/recorder.ts";

/** On a busy cluster, what can be offered changes all the time. */
const DEBOUNCE_MS = 500;

/** Makes a service a provider. `backEndsFor` runs on each election, with a client that writes only while it leads. */
export function serveClaims(
  service: Service,
  name: string,
  createBackEnds: (host: Client, signal: AbortSignal, providers: Informer<NodeProvider>) => BackEnds,
): void {
  const { log, metrics } = service;
  const install = service.flags.namespace;
  const ledgerName = `${name}-ledger`;
  const caches = {
    providers: service.cache(service.host, NodeProviders),
    claims: service.cache(service.host, MachineClaims, {
      indexes: { provider: ({ spec }) => [spec.providerRef], machine: (claim) => [getMachineId(claim)] },
    }),
    ledgers: service.cache(service.host, ConfigMaps, {
      namespace: install,
      fieldSelector: `metadata.name=${ledgerName}`,
    }),
  };

  service.lead(name, async ({ host, signal }) => {
    // An unsynced cache would look like a ledger without machines, or a cluster without NodeProviders.
    await Promise.allSettled(Object.values(caches).map((cache) => cache.waitForSync(signal)));
    if (signal.aborted) return;

    const ref = { namespace: install, name: ledgerName };
    const ledger: Ledger = new Ledger(host, ref, { findEntries: (known) => findEntries(context, known) });
    const events = new EventRecorder(host, name, log);
    const shared = { ...caches, host, install, backEnds: createBackEnds(host, signal, caches.providers), log, metrics };
    const usage = new UsageRecorder(shared, name);
    const bootLogs: BootLogs = new BootLogs(host, () => context);
    const context: Context = { ...shared, ledger, events, usage, bootLogs };
    const [claims, nodeTypes] = [createClaimController(context), createNodeTypesController(context)];
    const conditions = createConditionsController(context);
    const enqueueProviders = (controller: Controller): void =>
      caches.providers.list().forEach(({ metadata }) => controller.enqueue(metadata.name, DEBOUNCE_MS));
    const changes: Changes = {
      machine: (key) => (caches.claims.get(key) ? claims.enqueue(key) : enqueueProviders(conditions)),
      offers: () => enqueueProviders(nodeTypes),
    };
    ledger.onProblemChange(() => enqueueProviders(conditions));
    usage.onProblemChange(() => enqueueProviders(conditions));
    const unsubscribe = caches.ledgers.onChange(() => enqueueProviders(conditions));
    // One back end may serve several kinds.
    const backEnds = new Set(listBackEnds(context).map(({ backEnd }) => backEnd));
    return runTogether(signal, [
      ...[
        nodeTypes,
        claims,
        conditions,
        usage.controller,
        bootLogs.createController(),
        createStageController(context),
        createGarbageCollector(context, signal),
      ].map((controller) => (stop: AbortSignal) => controller.run(stop)),
      ...[...backEnds].map((backEnd) => async (stop: AbortSignal) => backEnd.watch?.(changes, stop)),
    ])
      .finally(unsubscribe)
      .finally(() => Promise.all([usage.flush(), withdrawHeartbeats(context)]));
  });
}
