// etcd goes back to an older snapshot, and its revisions with it.
import { pause } from "@nodeyard/kube";
import { type LoadGenerator, type TestEnvironment, until } from "@nodeyard/lab";
import { ConfigMaps, isDeleting, MachineClaims, NodeEnvironments, Pods, Secrets } from "@nodeyard/types";
import type { Checker } from "./checker.ts";
import type { Fault } from "./faults.ts";

/** Pods and machines come and go between the snapshot and the restore. */
export function createTenantRestore(generator: LoadGenerator, checker: Checker): Fault {
  const { tenant, expectedPods } = generator;
  const inject = async (ms: number) => {
    const [pods, machines] = [new Set(expectedPods.keys()), new Set(checker.built)];
    await tenant.saveSnapshot();
    await pause(3 * ms);
    await generator.whilePaused(async () => {
      for (const uid of expectedPods.keys()) if (!pods.has(uid)) expectedPods.delete(uid);
      await tenant.restoreSnapshot();
      checker.recordRestore(tenant);
    });
    for (const name of checker.built) if (!machines.has(name)) checker.repeatable.add(name);
    for (const { metadata, data } of await tenant.client.list(Secrets)) {
      if (data?.expiration) checker.restoredTokens.add(metadata.name);
    }
  };
  return { kind: tenant.name === "shared" ? "restore a vCluster" : "restore a tenant", target: tenant.name, inject };
}

/**
 * The host also holds the VMs and OpenTofu's state, so no service can know of a machine that is newer than its snapshot.
 * It is therefore restored between waves, while every machine has a pod.
 */
export async function restoreHost({ clusters: { host, one, two } }: TestEnvironment, checker: Checker): Promise<void> {
  const isSteady = async () => {
    const missing = await checker.listMissing();
    const [claims, environments, ...pods] = await Promise.all([
      host.client.list(MachineClaims),
      host.client.list(NodeEnvironments),
      one.client.list(Pods),
      two.client.list(Pods),
    ]);
    const busy = new Set(pods.flat().flatMap((pod) => (isDeleting(pod) ? [] : pod.spec?.nodeName)));
    return (
      missing.length === 0 &&
      claims.every(({ metadata, status }) => busy.has(metadata.name) && status?.phase === "Available") &&
      environments.length === Number(claims.some(({ spec }) => spec.providerRef === "cloud"))
    );
  };
  await until("every machine to have a pod", isSteady, { timeoutMs: 720_000 });
  await host.saveSnapshot();
  // A cache that did not list again would miss as many changes.
  for (let count = 0; count < 500; count++) {
    await host.client.apply(ConfigMaps, {
      metadata: { namespace: "default", name: "lost" },
      data: { count: `${count}` },
    });
  }
  await host.restoreSnapshot();
}
