// Why a claim has no boot log.
import { BOOT_LOG_LIMITS, isConditionTrue, isRefused, isStarting, type MachineClaim, toKey } from "@nodeyard/types";

export interface MissingLog {
  /** As the user wrote it. */
  name: string;
  claim?: MachineClaim;
  /** The message of its provider's event, if that could not save the log. */
  saveError?: string;
  /** The logs of machines that exist, in the claim's namespace. */
  existing: number;
}

export function explainMissingLog({ name, claim, saveError, existing }: MissingLog): string {
  const subject = `The claim ${claim ? toKey(claim.metadata) : name} has no boot log`;
  if (saveError) return `${subject}. ${saveError}`;
  if (!claim)
    return `There is no claim ${name}, and no boot log of one. A tenant keeps those of its last ${BOOT_LOG_LIMITS.gone} machines that failed or never became Ready.`;
  const { stage, message = "No provider has taken it yet." } = claim.status ?? {};
  if (isRefused(claim)) return `${subject}, because its provider refused it: ${message}`;
  if (!isConditionTrue(claim, "Provisioned") || stage === "Building")
    return `${subject}, because its machine has not started: ${message}`;
  if (!isStarting(claim))
    return `${subject}, because its machine has joined. Only one that fails or is slow gets a log.`;
  if (existing >= BOOT_LOG_LIMITS.existing)
    return `${subject}, because ${existing} other machines of its tenant have one, which is the limit. It gets one if it is given up.`;
  return `${subject} yet. A machine's output is first read when it is slow, by default a minute after it has started.`;
}
