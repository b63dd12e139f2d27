// Helm does not know the nodes' Services or the tenant's Nodes, so the chart's pre-delete hook cleans them up.
import type { SharedNodesSettings } from "@nodeyard/config/shared-nodes";
import { type Client, takeOverLease } from "@nodeyard/kube";
import type { HookContext } from "@nodeyard/service";
import { getHostScope, getKubeletServiceScope } from "@nodeyard/shared-nodes";
import { getErrorMessage, Nodes, Pods, Services, VClusterLabel } from "@nodeyard/types";
import { OWNER_LABELS } from "../ownership.ts";
import { describeMismatch, findMismatch } from "../tenant-guard/mismatch.ts";
import { fetchObservations } from "../tenant-guard/observe.ts";
import { buildReleasePatch } from "./release-patch.ts";

/** The hook's own deadline. If it is killed, the syncer resumes after this long. */
const HOOK_SECONDS = 240;
/** Time for Helm to stop the syncer's pods. A reinstalled release waits this long for the Lease. */
const AFTER_HOOK_SECONDS = 30;
const TENANT_DEADLINE_MS = 120_000;
const WORKERS = 16;

export function getLeaseName({ tenant }: SharedNodesSettings): string {
  return `node-syncer-${tenant.name}`;
}

export async function cleanUp(context: HookContext, settings: SharedNodesSettings): Promise<void> {
  const { host, flags } = context;
  const lease = { namespace: flags.namespace, name: getLeaseName(settings) };
  // The syncer still runs, and would recreate whatever is deleted.
  await takeOverLease(host, lease, { identity: "uninstall", leaseSeconds: HOOK_SECONDS });
  try {
    // A tenant that is gone, or that denies the requests, must not block the uninstall.
    await releaseNodes(context, settings).catch((error: unknown) => {
      const label = VClusterLabel.controlledBy;
      process.stdout.write(`The tenant's Nodes were not all released to vCluster: ${getErrorMessage(error)}
If the tenant still exists, run there: kubectl label nodes --selector ${label}=${OWNER_LABELS[label]} ${label}-\n`);
    });
    const { enabled, byIP } = settings.kubeletProxy;
    if (enabled && byIP) await deleteServices(host, flags.namespace, settings);
  } finally {
    await takeOverLease(host, lease, { identity: "uninstall", leaseSeconds: AFTER_HOOK_SECONDS });
  }
}

/** Deleting a Node deletes its pods, so one that has any is released to vCluster instead. */
async function releaseNodes({ host, tenant }: HookContext, settings: SharedNodesSettings): Promise<void> {
  const options = { signal: AbortSignal.timeout(TENANT_DEADLINE_MS) };
  const mismatch = findMismatch(await fetchObservations({ host, tenant }, settings, options));
  if (mismatch) throw new Error(describeMismatch(mismatch, settings.tenant));
  const labelSelector = Object.entries(OWNER_LABELS).flat().join("=");
  const nodes = await tenant.list(Nodes, { ...options, labelSelector });
  const used = new Set<string | undefined>();
  for (const pages of [
    tenant.listPages(Pods, options),
    host.listPages(Pods, { ...options, ...getHostScope(settings) }),
  ]) {
    for await (const { items } of pages) for (const { spec } of items) used.add(spec?.nodeName);
  }
  await runForEach(nodes, (node) =>
    used.has(node.metadata.name)
      ? tenant.patch(Nodes, node.metadata, buildReleasePatch(node, settings.tenant.name), options)
      : tenant.delete(Nodes, node.metadata, options),
  );
}

async function deleteServices(host: Client, namespace: string, { tenant }: SharedNodesSettings): Promise<void> {
  const services = await host.list(Services, getKubeletServiceScope(tenant.name, namespace));
  await runForEach(services, ({ metadata }) => host.delete(Services, metadata));
}

/** Tries every item, a few at a time, and then rejects with the first failure. */
async function runForEach<T>(items: T[], work: (item: T) => Promise<unknown>): Promise<void> {
  const [queue, failures] = [items.values(), [] as unknown[]];
  const runWorker = async (): Promise<void> => {
    for (const item of queue) await work(item).catch((error: unknown) => failures.push(error));
  };
  await Promise.all(Array.from({ length: WORKERS }, runWorker));
  if (failures.length > 0) throw failures[0];
}
