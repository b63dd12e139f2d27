import { releaseDevice } from "../bcm/managed-device.ts";
import { BCM_STEPS } from "../bcm/steps.ts";
import { HostError } from "../ssh/host-error.ts";
import type { Failure, HostAccess } from "./record.ts";
import type { HostScope } from "./scope.ts";
import { STEPS } from "./steps.ts";
import { applyAction, quarantineHost } from "./transitions.ts";

/** Runs the step of the host's state, and quarantines the host if that fails. */
export async function runStep(
  scope: HostScope,
  listed: HostAccess | undefined,
  onNewFailure: (failure: Failure) => void,
): Promise<void> {
  try {
    await scope.save({ access: listed ?? scope.host.access, ...applyAction(scope.host) });
    const { access, state, lastTenant, loan: allocation } = scope.host;
    // For the hosts that release 0.1 allocated, and for one that has a new address or key.
    if (lastTenant !== undefined && !access.bcm) await scope.inventory.markUsed(scope.host);
    // A host that is no longer listed is left alone, once its allocation has ended.
    if (listed ?? allocation) await (access.bcm ? BCM_STEPS : STEPS)[state](scope);
    else if (access.bcm) await releaseDevice(scope);
  } catch (error) {
    if (scope.signal.aborted) return;
    if (!(error instanceof HostError)) throw error;
    const failure = { reason: error.reason, message: error.message };
    if (scope.host.quarantine?.reason !== failure.reason) onNewFailure(failure);
    await scope.save(quarantineHost(scope.host, failure));
  }
}
