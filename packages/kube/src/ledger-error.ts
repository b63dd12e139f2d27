import { type ObjectRef, toKey } from "@nodeyard/types";
import { ApiError, hasCode } from "./errors.ts";

const CAUSES = {
  LedgerFull: "has reached the 1 MiB that a ConfigMap holds. Give machines back, or spread them over more installs.",
  LedgerQuotaExceeded: "is refused by a ResourceQuota. Allow one more ConfigMap in its namespace.",
  LedgerForbidden: "is forbidden to the service. Restore the Role and RoleBinding of its chart.",
  LedgerRefused: "is refused by the API server. Exempt it from admission policies, and check that it is not immutable.",
};

/** The ledger cannot be changed until someone acts. Timeouts and outages are plain errors. */
export class LedgerError extends Error {
  override readonly name = "LedgerError";
  /** The cause and the fix with no name from the host, so a tenant may read it. */
  readonly publicMessage: string;

  constructor(
    readonly reason: keyof typeof CAUSES,
    ref: ObjectRef,
    cause?: ApiError,
  ) {
    super(`The ledger, ConfigMap ${toKey(ref)}, ${CAUSES[reason]}${cause ? ` (${cause.message})` : ""}`, { cause });
    this.publicMessage = `The ledger, a ConfigMap on the host, ${CAUSES[reason]}`;
  }
}

/** A LedgerError for a definite refusal, and otherwise the error itself. */
export function classifyLedgerError(error: unknown, ref: ObjectRef): unknown {
  if (!(error instanceof ApiError)) return error;
  const message = error.status.message ?? "";
  // A webhook chooses its own status code, and one that is down gives a 500.
  if (/admission webhook|failed calling webhook/.test(message)) return new LedgerError("LedgerRefused", ref, error);
  if (!hasCode(error, 400, 403, 404, 413, 422)) return error;
  if (/exceeded quota|unknown for quota/.test(message)) return new LedgerError("LedgerQuotaExceeded", ref, error);
  return new LedgerError(/ cannot \w+ resource /.test(message) ? "LedgerForbidden" : "LedgerRefused", ref, error);
}
