// Changes of a host's record that need no connection to the host.
import { randomUUID } from "node:crypto";
import { ACTION_ANNOTATION, type Failure, type Host, type HostAccess, type StoredHost } from "./record.ts";

/** A host that has just been imaged. */
export const REIMAGED = {
  state: "Checking",
  loan: undefined,
  lastTenant: undefined,
  seals: [] as string[],
  hardware: undefined,
  quarantine: undefined,
  reimageId: undefined,
  install: undefined,
} as const;

export function canReimage({ hooks, bcm }: HostAccess): boolean {
  return (hooks?.reimage ?? bcm) !== undefined;
}

export function needsReimage(access: HostAccess): boolean {
  return canReimage(access) && !access.allowReuse;
}

export function beginReimage(): Partial<Host> {
  return { state: "Reimaging", reimageId: randomUUID(), quarantine: undefined };
}

export function finishReset(access: HostAccess): Partial<Host> {
  return {
    state: needsReimage(access) ? "Reimaging" : "Free",
    reimageId: needsReimage(access) ? randomUUID() : undefined,
    loan: undefined,
    quarantine: undefined,
  };
}

/** Only a failure during the join also fails the claim. Later, its node may be fine. */
export function quarantineHost({ state, loan: allocation }: Host, failure: Failure): Partial<Host> {
  return { quarantine: failure, loan: allocation && state === "Joining" ? { ...allocation, failure } : allocation };
}

/** What the operator's annotation changes. It never ends an allocation that is in use. */
export function applyAction({ metadata, state, access, device }: StoredHost): Partial<StoredHost> {
  const { [ACTION_ANNOTATION]: action, ...annotations } = metadata.annotations ?? {};
  if (action === undefined) return {};
  const done = { metadata: { ...metadata, annotations } };
  if (state === "Joining" || state === "Lent") return done;
  if (action === "reimage" && access.bcm)
    return { ...done, ...beginReimage(), device: device && { ...device, marks: undefined } };
  // Only its own re-image makes a host of BCM clean, and gives it a key.
  if (action === "reimaged" && !access.bcm) return { ...done, ...REIMAGED };
  return action === "abandon" || action === "reimaged"
    ? { ...done, state: "Checking", loan: undefined, reimageId: undefined }
    : done;
}
