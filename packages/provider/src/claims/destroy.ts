import { type Outcome, setFinalizer } from "@nodeyard/kube";
import { GROUP, type MachineClaim, MachineClaims, messageOf } from "@nodeyard/types";
import type { Builder, Context } from "../context.ts";
import { report } from "./report.ts";

/** It names the back end, so that a machine can be destroyed after its NodeProvider has gone. */
export function finalizerOf({ kind }: Pick<Builder, "kind">): string {
  return `${GROUP}/${kind.toLowerCase()}-machine`;
}

export async function destroy(context: Context, claim: MachineClaim, builder: Builder): Promise<Outcome> {
  const { host, ledger, log } = context;
  // The location is saved before the build starts, so without one there is nothing to destroy.
  const location = claim.status?.location;
  try {
    if (location && (await builder.backEnd.destroy({ claim, location })) === "going") {
      await report(context, claim, {
        phase: "Pending",
        reason: "Destroying",
        message: "The machine is shutting down.",
      });
      return { afterMs: 2000 };
    }
  } catch (error) {
    const message = `The claim stays until its machine is known to be gone. Trying again: ${messageOf(error)}`;
    await report(context, claim, { phase: "Pending", reason: "DestroyFailed", message });
    throw error;
  }
  await ledger.release(claim.metadata.uid ?? "");
  await setFinalizer(host, MachineClaims, claim, { finalizer: finalizerOf(builder), isPresent: false });
  log.info({ namespace: claim.metadata.namespace, claim: claim.metadata.name }, "machine gone");
  return undefined;
}
