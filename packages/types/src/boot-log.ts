// The evidence of machines that did not join. Providers write it, and the command reads it.
import { gunzipSync, gzipSync } from "node:zlib";
import { GROUP } from "./label-keys.ts";
import type { Secret } from "./objects.ts";
import type { JoinFailure } from "./resources/machine-claim.ts";

/** A Secret in the namespace of the claims, with a key for each machine. No claim of a shim has a dot in its name. */
export const BOOT_LOGS_SECRET = `boot-logs.${GROUP}`;

/** The reason of an Event on a claim. */
export const BOOT_LOG_NOT_SAVED = "BootLogNotSaved";

/** For each namespace of claims, and so for each tenant. */
export const BOOT_LOG_LIMITS = { existing: 10, gone: 10, bytes: 16_384 } as const;

export interface BootLog {
  /** The name of its claim. */
  claim: string;
  /** The UID of the claim that it was built for. */
  machineId: string;
  tenant: string;
  pool: string;
  provider: string;
  type: string;
  /** When the log last changed. */
  time: string;
  /** It was read just before the machine was destroyed. */
  isFinal: boolean;
  /** Why its provider or the shim gave it up. */
  failure?: { reason: string; message?: string };
  /** Such as "serial console". */
  source?: string;
  /** Why output is missing, and how to get it. */
  note?: string;
  // The machine wrote the rest.
  /** The last step that the join script started. */
  step?: string;
  joinFailure?: JoinFailure;
  /** The join script has finished. */
  isJoined?: boolean;
  output: string;
}

export function encodeBootLog(log: BootLog): string {
  return gzipSync(JSON.stringify(log)).toString("base64");
}

/** Oldest first. A key that was edited by hand is left out. */
export function readBootLogs(secret: Secret | undefined): BootLog[] {
  const logs = Object.entries(secret?.data ?? {}).flatMap(([key, encoded]) => {
    try {
      const log = JSON.parse(gunzipSync(Buffer.from(encoded, "base64")).toString()) as BootLog;
      return log.machineId === key ? log : [];
    } catch {
      return [];
    }
  });
  return logs.sort((a, b) => Date.parse(a.time) - Date.parse(b.time));
}
