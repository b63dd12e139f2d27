/** The body of an API server's refusal. */
export interface Status {
  kind?: string;
  code?: number;
  reason?: string;
  message?: string;
  details?: { name?: string; causes?: { reason?: string }[] };
}

/** The API server responded with an error status. Timeouts and broken connections are plain errors. */
export class ApiError extends Error {
  override readonly name = "ApiError";

  constructor(
    request: string,
    readonly code: number,
    readonly status: Status,
  ) {
    super(`${request}: ${code} ${status.message ?? "with no Kubernetes status in the reply"}`);
  }
}

export function hasCode(error: unknown, ...codes: number[]): error is ApiError {
  return error instanceof ApiError && codes.includes(error.code);
}

/** Someone else wrote first: the object changed, or already exists. */
export function isConflict(error: unknown): error is ApiError {
  return hasCode(error, 409);
}

/**
 * Whether the API server itself said that this exact object does not exist.
 * A proxy's 404, or one for a kind that is not served, proves nothing about the object.
 */
export function isNotFound(error: unknown, name: string): boolean {
  return hasCode(error, 404) && error.status.reason === "NotFound" && error.status.details?.name === name;
}

/** The server no longer has that resource version, or does not have it yet. Only a new list helps. */
export function isResourceVersionInvalid(error: unknown): boolean {
  if (hasCode(error, 410)) return true;
  const causes = hasCode(error, 504) ? error.status.details?.causes : undefined;
  return causes?.some((cause) => cause.reason === "ResourceVersionTooLarge") ?? false;
}
