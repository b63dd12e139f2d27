import { probeKernel } from "./machines/real/probe.ts";
import { isCached } from "./tools/cache.ts";
import { canObtainDebootstrap, getMachineRootEntry } from "./tools/machine-root.ts";
import { findProgram } from "./tools/run.ts";

/** Whether machines are real or simulated. Control planes are real in both. */
export type Tier = "real" | "simulated";

export interface TierChoice {
  tier: Tier;
  /** Why the machines are not real. */
  reason?: string;
}

/** Real machines where they can run. With NODEYARD_LAB_TIER=real, anything less is an error. */
export async function chooseTier(): Promise<TierChoice> {
  const demanded = process.env.NODEYARD_LAB_TIER || undefined;
  if (demanded === "simulated") return { tier: "simulated", reason: "NODEYARD_LAB_TIER says so" };
  if (demanded && demanded !== "real") throw new Error(`NODEYARD_LAB_TIER is "${demanded}". Write real or simulated.`);
  const reason = await findMissingRequirement();
  if (reason && demanded) throw new Error(`NODEYARD_LAB_TIER asks for real machines, but ${reason}.`);
  return reason ? { tier: "simulated", reason } : { tier: "real" };
}

async function findMissingRequirement(): Promise<string | undefined> {
  if (process.platform !== "linux" || process.getuid?.() !== 0) return "real ones need root on Linux";
  const missing = ["ip", "mount", "nsenter", "pivot_root", "setpriv", "unshare"].filter((name) => !findProgram(name));
  if (missing.length > 0) return `real ones need ${missing.join(", ")} (from iproute2 and util-linux)`;
  if (!isCached(getMachineRootEntry()) && !canObtainDebootstrap()) return "real ones need debootstrap";
  return probeKernel();
}
