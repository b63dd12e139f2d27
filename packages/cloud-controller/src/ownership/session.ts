import { fetchClusterId, forwardAbort, isConflict, poll, repeat, runTogether, whenAborted } from "@nodeyard/kube";
import type { Service as Process } from "@nodeyard/service";
import { getErrorMessage, type Service } from "@nodeyard/types";
import type { Ownership } from "./ownership.ts";

const CHECK_MS = 2000;
/** Long enough for a takeover, and for an uninstall to stop this process after its hook has removed the annotations. */
const REACQUIRE_MS = 60_000;

export interface Session {
  run(signal: AbortSignal): Promise<void>;
  /** `default/kubernetes`, from the cache. */
  getKubernetesService(): Service | undefined;
}

/**
 * Runs a new session each time that this install acquires the cluster. Every replica does this before it asks for the Lease, so one
 * with a wrong kubeconfig cannot keep the others from leading.
 */
export async function runWhileOwner(
  process: Process,
  createOwnership: (cluster: string) => Ownership,
  startSession: (cluster: string) => Session,
  signal: AbortSignal,
): Promise<void> {
  const { tenant, log } = process;
  let logged: string | undefined;
  const acquire = async (): Promise<{ cluster: string; identity: string; ownership: Ownership } | undefined> => {
    try {
      const cluster = await fetchClusterId(tenant);
      const ownership = createOwnership(cluster);
      const result = await ownership.acquire(cluster);
      const reason = "reason" in result ? result.reason : undefined;
      if (reason && reason !== logged) log.error({ reason }, "not serving this cluster");
      logged = reason;
      return "identity" in result ? { cluster, ownership, ...result } : undefined;
    } catch (error) {
      log[isConflict(error) ? "debug" : "warn"](
        { error: getErrorMessage(error) },
        "cannot check who owns this cluster",
      );
      return undefined;
    }
  };

  // `acquire` never rejects, so only the signal does.
  const waitForOwnership = (): ReturnType<typeof acquire> =>
    poll(acquire, { timeoutMs: Infinity, backoff: { initialMs: CHECK_MS, maxMs: CHECK_MS }, signal }).catch(
      () => undefined,
    );

  // A tenant that does not answer must not hold up a shutdown.
  while (!signal.aborted) {
    const owned = await Promise.race([waitForOwnership(), whenAborted(signal)]);
    if (!owned) return;
    const session = startSession(owned.cluster);
    const stop = new AbortController();
    let heldAt = performance.now();
    const checkOwnership = async (): Promise<void> => {
      // An outage changes nothing.
      const cluster = await fetchClusterId(tenant).catch(() => owned.cluster);
      const kubernetesService = session.getKubernetesService();
      const state = kubernetesService
        ? owned.ownership.checkOwnerAnnotations(kubernetesService, owned.identity)
        : "held";
      if (state === "held") heldAt = performance.now();
      const isOverdue = performance.now() - heldAt > REACQUIRE_MS;
      if (cluster !== owned.cluster || state === "taken" || isOverdue) stop.abort();
    };
    const release = forwardAbort(stop, signal);
    await runTogether(stop.signal, [
      (until) => session.run(until),
      (until) => Promise.race([repeat(until, CHECK_MS, checkOwnership), whenAborted(until)]),
    ]).finally(release);
  }
}
