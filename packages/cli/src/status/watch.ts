import { type Client, hasCode, Informer, repeat, runTogether } from "@nodeyard/kube";
import {
  ConfigMaps,
  formatTimestamp,
  getErrorMessage,
  type KubeObject,
  MachineClaims,
  NodeProviders,
  PlacementPolicies,
  Pods,
  type Resource,
} from "@nodeyard/types";
import { CLUSTER_PODS_SELECTOR, CLUSTERS_SELECTOR, ignoreForbidden } from "../hosted/find.ts";
import { fetchHostTime } from "../outages.ts";
import { REPORTS_SELECTOR } from "../pool-reports.ts";
import { warningLog } from "../terminal.ts";
import { listClusterPods } from "./host-objects.ts";
import type { HostObjects } from "./overview.ts";
import { fetchWebhookLeases } from "./policies.ts";

const REDRAW_MS = 250;
/** A report goes stale with no write, so the state is computed again this often. */
const TICK_MS = 1000;
const POLL_MS = 3000;
const LOST_AFTER_MS = 15_000;
/** A dead watch is noticed before the heartbeats that it hides look stale. */
const WATCH_TIMEOUT_SECONDS = 10;

export interface HostLoss {
  since: string;
  error: string;
}

/** Calls `onState` once the caches have synced, after each batch of changes, and every second. It never resolves. */
export async function watchHostObjects(
  client: Client,
  first: HostObjects,
  onState: (objects: HostObjects, loss?: HostLoss) => void,
): Promise<void> {
  let drawAt = 0;
  const informers: Pick<Informer<KubeObject>, "run" | "waitForSync" | "failure">[] = [];
  const createInformer = <T extends KubeObject>(resource: Resource<T>, options = {}): Informer<T> => {
    const common = { log: warningLog, optionalOn: [404], watchTimeoutSeconds: WATCH_TIMEOUT_SECONDS };
    const informer = new Informer(client, resource, { ...options, ...common });
    informer.onChange(() => (drawAt = 0));
    informers.push(informer);
    return informer;
  };
  const [providers, claims, reports, policies, statuses] = [
    createInformer(NodeProviders, { keepsManagedFields: true }),
    createInformer(MachineClaims),
    createInformer(ConfigMaps, { ...REPORTS_SELECTOR, keepsManagedFields: true }),
    createInformer(PlacementPolicies),
    createInformer(ConfigMaps, CLUSTERS_SELECTOR),
  ] as const;
  // Without the permission for all namespaces, the pods are listed again from time to time.
  const canListPods = await client.list(Pods, CLUSTER_PODS_SELECTOR).catch(ignoreForbidden);
  const pods = canListPods && createInformer(Pods, CLUSTER_PODS_SELECTOR);

  /** What no watch shows, from the last time that everything could be read. */
  let polled = { ...first, at: performance.now(), hasPolicies: first.policies.length > 0 };
  let failure: unknown;
  const refresh = async (): Promise<void> => {
    const known = policies.list();
    const [webhooks, clusters] = await Promise.all([
      fetchWebhookLeases(client, known),
      pods ? first.clusters : listClusterPods(client, statuses.list()),
    ]);
    const nowMs = await fetchHostTime(client, { timeoutMs: LOST_AFTER_MS });
    failure = informers.map((each) => each.failure).find((error) => error && !hasCode(error, 404));
    if (!failure)
      polled = { ...first, webhooks, clusters, nowMs, at: performance.now(), hasPolicies: known.length > 0 };
  };
  let loss: HostLoss | undefined;
  const draw = (): void => {
    if (performance.now() < drawAt) return;
    drawAt = performance.now() + TICK_MS;
    const elapsedMs = performance.now() - polled.at;
    const error = failure ? getErrorMessage(failure) : "no answer";
    loss = elapsedMs > LOST_AFTER_MS ? (loss ?? { since: formatTimestamp(new Date(polled.nowMs)), error }) : undefined;
    const objects = {
      providers: providers.list(),
      claims: claims.list(),
      reports: reports.list(),
      policies: policies.list(),
      webhooks: polled.hasPolicies ? polled.webhooks : undefined,
      clusters: pods ? { statuses: statuses.list(), pods: pods.list(), forbidden: [] } : polled.clusters,
      nowMs: polled.nowMs + elapsedMs,
    };
    onState(objects, loss);
  };
  const repeatOnceSynced = (delayMs: number, task: () => unknown) => async (signal: AbortSignal) => {
    for (const informer of informers) await informer.waitForSync(signal);
    await repeat(signal, delayMs, task);
  };
  return runTogether(new AbortController().signal, [
    repeatOnceSynced(POLL_MS, () => refresh().catch((error: unknown) => (failure = error))),
    repeatOnceSynced(REDRAW_MS, draw),
    ...informers.map((informer) => (signal: AbortSignal) => informer.run(signal)),
  ]);
}
