// Helm knows nothing of the nodes' Services and the tenant's Nodes, so the chart's hook removes them.
import type { SharedNodesSettings } from "@nodeyard/config/shared-nodes";
import { type Client, takeOverLease } from "@nodeyard/kube";
import type { HookContext } from "@nodeyard/service";
import { KUBELET_SERVICE_LABEL } from "@nodeyard/shared-nodes";
import { getErrorMessage, Nodes, Pods, Services, VClusterLabel } from "@nodeyard/types";
import { OWNER_LABELS } from "../ownership.ts";
import { describeMismatch, fetchObservations, findMismatch } from "../tenant-guard/mismatch.ts";
import { scopeOfHostPods } from "../usage/node-usage.ts";
import { buildReleasePatch } from "./release-patch.ts";

/** The hook's own deadline. If it is killed, the syncer goes on by itself after this long. */
const HOOK_SECONDS = 240;
/** For Helm to stop the syncer's pods. A release that is installed again waits this long for the Lease. */
const AFTER_HOOK_SECONDS = 30;
const TENANT_DEADLINE_MS = 120_000;
const WORKERS = 16;

export function getLeaseName({ tenant }: SharedNodesSettings): string {
  return `node-syncer-${tenant.name}`;
}

export async function cleanUp(install: HookContext, settings: SharedNodesSettings): Promise<void> {
  const { host, flags } = install;
  const lease = { namespace: flags.namespace, name: getLeaseName(settings) };
  // The syncer still runs, and would make again whatever is removed.
  await takeOverLease(host, lease, { identity: "uninstall", leaseSeconds: HOOK_SECONDS });
  try {
    // A tenant that is gone, or that refuses, holds nothing up.
    await releaseNodes(install, settings).catch((error: unknown) => {
      const label = VClusterLabel.controlledBy;
      process.stdout.write(`The tenant's Nodes were not all handed back to vCluster: ${getErrorMessage(error)}
If the tenant still exists, run there: kubectl label nodes --selector ${label}=${OWNER_LABELS[label]} ${label}-\n`);
    });
    const { enabled, byIP } = settings.kubeletProxy;
    if (enabled && byIP) await deleteServices(host, flags.namespace, settings);
  } finally {
    await takeOverLease(host, lease, { identity: "uninstall", leaseSeconds: AFTER_HOOK_SECONDS });
  }
}

/** Deleting a Node deletes its pods, so one that has any is left to vCluster. */
async function releaseNodes({ host, tenant }: HookContext, settings: SharedNodesSettings): Promise<void> {
  const call = { signal: AbortSignal.timeout(TENANT_DEADLINE_MS) };
  const mismatch = findMismatch(await fetchObservations({ host, tenant }, settings, call));
  if (mismatch) throw new Error(describeMismatch(mismatch, settings.tenant));
  const labelSelector = Object.entries(OWNER_LABELS).flat().join("=");
  const nodes = await tenant.list(Nodes, { ...call, labelSelector });
  const used = new Set<string | undefined>();
  for (const pages of [tenant.listPages(Pods, call), host.listPages(Pods, { ...call, ...scopeOfHostPods(settings) })]) {
    for await (const { items } of pages) for (const { spec } of items) used.add(spec?.nodeName);
  }
  await runForEach(nodes, (node) =>
    used.has(node.metadata.name)
      ? tenant.patch(Nodes, node.metadata, buildReleasePatch(node, settings.tenant.name), call)
      : tenant.delete(Nodes, node.metadata, call),
  );
}

async function deleteServices(host: Client, namespace: string, { tenant }: SharedNodesSettings): Promise<void> {
  const services = await host.list(Services, { namespace, labelSelector: `${KUBELET_SERVICE_LABEL}=${tenant.name}` });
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
