import { ApiError } from "@nodeyard/kube";
import { Secrets } from "@nodeyard/types";
import { expect, it } from "vitest";
import { explainCreateError, explainUnavailable } from "./errors.ts";

const buildError = (code: number, message = "") => new ApiError("POST", code, { message });
const getReason = (error: unknown) => (error as { reason?: string }).reason;

it.each([
  [422, "Invalid value", "InvalidTemplate"],
  [403, 'admission webhook "w" denied the request', "InvalidTemplate"],
  [500, 'admission webhook "w" denied the request', "InvalidTemplate"],
  [403, "exceeded quota", "QuotaExceeded"],
  [403, "cannot create", "Forbidden"],
  [500, "failed calling webhook", undefined],
  [429, "too many requests", undefined],
])("a create that gets %i %s has the reason %s, and quotes no secret", (code, message, reason) => {
  const error = explainCreateError(buildError(code, `${message}: hunter22`), Secrets, ["hunter22"]);
  expect(getReason(error)).toBe(reason);
  expect(error).toMatchObject({ message: expect.stringContaining(`${message}: [redacted]`) });
});

it.each([
  [buildError(500, "failed calling webhook"), "ControllerUnavailable", "ControllerUnavailable"],
  [buildError(401), undefined, "CredentialsRejected"],
  [new Error("timed out"), undefined, "Unreachable"],
])("%s has the reason %s in the host, and %s in another cluster", (error, inHost, inOther) => {
  const refs = [{ namespace: "capi" }, { namespace: "capi", kubeconfigSecretRef: { name: "far" } }];
  expect(refs.map((ref) => getReason(explainUnavailable(error, ref)))).toEqual([inHost, inOther]);
});
