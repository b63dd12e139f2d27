// Turns the API server's refusals into reasons. It reports some causes only as text.
import { ApiError, hasCode } from "@nodeyard/kube";
import { createRedactor, CredentialsError, PermanentFailure } from "@nodeyard/provider";
import { type ClusterRef, getErrorMessage, type KubeObject, type Resource, toKey } from "@nodeyard/types";

/** For a create that failed: a PermanentFailure if a retry cannot help. A refusal may quote any value, so `secrets` are removed. */
export function explainCreateError(error: unknown, { kind }: Resource<KubeObject>, secrets: string[]): unknown {
  if (!(error instanceof ApiError)) return error;
  const { message = "" } = error.status;
  const text = createRedactor(secrets)(message);
  // A webhook chooses its own code.
  const isDenied = /^admission webhook "[^"]*" denied the request/.test(message);
  if (!isDenied && ![400, 403, 422].includes(error.code))
    return new ApiError(`create ${kind}`, error.code, { message: text });
  if (error.code === 403 && message.includes("exceeded quota")) return new PermanentFailure("QuotaExceeded", text);
  if (error.code === 403 && !isDenied) return new PermanentFailure("Forbidden", `The ${kind} is forbidden: ${text}`);
  return new PermanentFailure("InvalidTemplate", `The ${kind} is refused. Fix the template: ${text}`);
}

/** For an error before anything is built: a PermanentFailure if another provider might do better. */
export function explainUnavailable(error: unknown, { kubeconfigSecretRef: secret }: ClusterRef): unknown {
  if (error instanceof PermanentFailure) return error;
  if (error instanceof CredentialsError) return new PermanentFailure(error.reason, error.message);
  const message = getErrorMessage(error);
  if (hasCode(error, 500) && message.includes("failed calling webhook"))
    return new PermanentFailure("ControllerUnavailable", `A controller of Cluster API is down. Start it: ${message}`);
  if (hasCode(error, 403)) return new PermanentFailure("Forbidden", `Allow this request: ${message}`);
  if (!secret) return error;
  const subject = `The cluster of the kubeconfig in the Secret ${toKey(secret)}`;
  return hasCode(error, 401)
    ? new PermanentFailure("CredentialsRejected", `${subject} rejects it (401). It may have expired: renew it there.`)
    : new PermanentFailure("Unreachable", `${subject} is unreachable: ${message}`);
}
