import type { ReconcileResult } from "@nodeyard/kube";
import { getErrorMessage, type NodeProvider, readSecretText, Secrets } from "@nodeyard/types";
import { type BackEnd, type Machine, type Observation, PermanentFailure } from "../back-end.ts";
import type { Context } from "../context.ts";
import { reportObservation } from "./observe.ts";
import { updateStatus } from "./status.ts";

const STARTING: Observation = { state: "starting", reason: "Built", message: "The machine is starting." };

export async function build(
  context: Context,
  machine: Machine,
  provider: NodeProvider,
  backEnd: BackEnd,
): Promise<ReconcileResult> {
  const { claim } = machine;
  const { name } = claim.spec.joinSecretRef;
  try {
    const secret = await context.host.get(Secrets, { namespace: claim.metadata.namespace, name });
    const [userdata = "", script = ""] = ["userdata", "script"].map((key) => secret && readSecretText(secret, key));
    if (!userdata && !script) throw new Error(`the Secret ${name} is missing, or has no key userdata or script`);
    await backEnd.build(provider, machine, { userdata, script });
  } catch (error) {
    if (error instanceof PermanentFailure) {
      const summary = { reason: error.reason, message: error.message };
      const conditions = [{ type: "Provisioned", status: "False" as const, ...summary }];
      await updateStatus(context, claim, { ...summary, phase: "Failed", conditions });
      return undefined;
    }
    await updateStatus(context, claim, {
      phase: "Pending",
      reason: "Retrying",
      message: `Trying again: ${getErrorMessage(error)}`,
    });
    throw error;
  }
  // The first observation shares a write with the Provisioned condition, which must be saved even if observing fails.
  const first = await backEnd.observe(machine).catch(() => undefined);
  return reportObservation(context, claim, first && first.state !== "absent" ? first : STARTING);
}
