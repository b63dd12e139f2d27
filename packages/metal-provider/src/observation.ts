import { isIP } from "node:net";
import type { Observation } from "@nodeyard/provider";
import { isConditionTrue, MACHINE_LOST, type MachineClaim } from "@nodeyard/types";
import { getAddress, type Host } from "./hosts/record.ts";

/** A claim's machine, as the record of its host shows it. A missing record is no proof that the host has left. */
export function observeHost(claim: MachineClaim, host: Host | undefined): Observation {
  if (!host) {
    if (isConditionTrue(claim, "Provisioned"))
      throw new Error("no host's record shows this claim. Restore the record, or delete the claim.");
    return { state: "absent", reason: "NotBuilt", message: "No host has been allocated." };
  }
  const { access, loan: allocation, state, quarantine } = host;
  const subject = `Host ${access.name}`;
  if (allocation?.failure) {
    const { reason, message } = allocation.failure;
    return { state: reason === MACHINE_LOST ? "absent" : "failed", reason, message: `${subject}: ${message}` };
  }
  if (state === "Joining") return { state: "starting", reason: "Joining", message: `${subject} is being joined.` };
  // A tenant may have closed the SSH port, and its Node shows its health better than SSH does.
  const caveat = quarantine ? ` It cannot be checked: ${quarantine.message}` : "";
  const address = getAddress(host);
  const addresses = isIP(address) ? [{ type: "InternalIP", address }] : undefined;
  return { state: "running", reason: "Lent", message: `${subject} has joined.${caveat}`, addresses };
}
