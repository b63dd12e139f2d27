import { expect, it } from "vitest";
import { ApiError } from "./errors.ts";
import { classifyLedgerError, LedgerError } from "./ledger-error.ts";

const ref = { namespace: "team", name: "shim-ledger" };

it.each([
  [403, "exceeded quota: count/configmaps", "LedgerQuotaExceeded"],
  [403, "status unknown for quota: none", "LedgerQuotaExceeded"],
  [403, 'User "shim" cannot update resource "configmaps"', "LedgerForbidden"],
  [403, "ValidatingAdmissionPolicy denied the request", "LedgerRefused"],
  [422, "field is immutable", "LedgerRefused"],
  [404, 'namespaces "team" not found', "LedgerRefused"],
  [413, "too large", "LedgerRefused"],
  [500, 'failed calling webhook "policy"', "LedgerRefused"],
  [403, 'admission webhook "policy" denied the request: exceeded quota', "LedgerRefused"],
])("classifies %i %j as %s", (code, message, reason) => {
  expect(classifyLedgerError(new ApiError("PUT /x", code, { message }), ref)).toMatchObject({ reason });
});

it.each([new Error("timeout"), ...[401, 409, 429, 500].map((code) => new ApiError("PUT /x", code, {}))])(
  "leaves a transient error as it is: %s",
  (error) => expect(classifyLedgerError(error, ref)).toBe(error),
);

it("keeps the host's names out of the tenant's message", () => {
  const error = new LedgerError("LedgerRefused", ref, new ApiError("PUT /x", 403, { message: "secret-policy" }));
  expect(error.message).toMatch(/team\/shim-ledger.*secret-policy/);
  expect(error.publicMessage).not.toMatch(/team|shim-ledger|secret-policy/);
});
