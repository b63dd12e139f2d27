/** Why a pool cannot launch a type: a one-word reason, or the resource whose limit the pool has reached. */
export type UnavailableCause = { reason: string; limit?: undefined } | { limit: string; reason?: undefined };

const MAX_LISTED = 5;

/** A provider's reason is one word. Anything longer may name a host, which the tenant must not see. */
export function sanitizeReason(reason: string | undefined, fallback: string): string {
  return reason && /^[A-Za-z]{1,64}$/.test(reason) ? reason : fallback;
}

export function formatCause({ reason, limit }: UnavailableCause): string {
  return reason ?? `the pool's limit on ${limit} is reached`;
}

export function formatCauses(causes: Iterable<[typeName: string, cause: UnavailableCause | undefined]>): string {
  return [...causes]
    .slice(0, MAX_LISTED)
    .map(([name, cause]) => `${name}: ${cause ? formatCause(cause) : "no capacity"}`)
    .join("; ");
}
