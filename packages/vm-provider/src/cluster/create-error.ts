// The API server and its webhooks report these causes only as text. This is the one place that turns it into reasons.
import { ApiError, hasCode } from "@nodeyard/kube";
import { PermanentFailure } from "@nodeyard/provider";
import type { KubeObject, Resource } from "@nodeyard/types";

/** The failure for a create that the API server or a webhook has rejected. Undefined if a retry may succeed. */
export function classifyCreateError(
  error: unknown,
  { kind, plural }: Resource<KubeObject>,
  namespace = "",
): PermanentFailure | undefined {
  if (hasCode(error, 404) && error.status.details?.name === namespace) {
    return new PermanentFailure(
      "NamespaceNotFound",
      `The namespace ${namespace} does not exist. Create it, or fix clusterRef.`,
    );
  }
  if (!(error instanceof ApiError)) return undefined;
  const { message = "" } = error.status;
  // A webhook chooses its own code, and Harvester's is often 500. An unreachable webhook gives another message.
  const isDenied = /^admission webhook "[^"]*" denied the request/.test(message);
  if (!isDenied && ![400, 403, 422].includes(error.code)) return undefined;
  if (/quota/i.test(message))
    return new PermanentFailure("QuotaExceeded", `Raise the quota of ${namespace}: ${message}`);
  if (error.code === 403 && message.includes("cannot create")) {
    return new PermanentFailure("Forbidden", `The credentials may not create ${plural} in ${namespace}. Allow that.`);
  }
  const [, image] = /is not allowed to access image (\S+)/.exec(message) ?? [];
  if (image) {
    const problem = `The credentials may not get the image ${image}. Allow get on virtualmachineimages in its namespace.`;
    return new PermanentFailure("Forbidden", problem);
  }
  return new PermanentFailure("InvalidTemplate", `The ${kind} is refused. Fix its template: ${message}`);
}
