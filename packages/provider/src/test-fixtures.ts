// Objects for this package's unit tests.
import {
  type Condition,
  type ConfigMap,
  MACHINE_ANNOTATION,
  type MachineClaim,
  type NodeProvider,
} from "@nodeyard/types";
import type { Machine } from "./back-end.ts";

export const UID = "0b7e5c1a-3f52-4c0e-9a44-6d1f0c2b8e11";
export const OLD_UID = "7d3f2a90-51c4-4b7a-8e02-93a6b1c4d5e6";
export const DELETED_AT = "2026-01-01T00:00:00Z";
/** The stamp of every ledger that `buildLedger` returns by default. */
export const STAMP = "aaaaaaaa";

export interface ClaimOptions {
  metadata?: Partial<MachineClaim["metadata"]>;
  spec?: Partial<MachineClaim["spec"]>;
  status?: MachineClaim["status"];
  conditions?: Record<string, Condition["status"]>;
  /** Overrides in a record that a provider wrote on this claim. */
  record?: object;
  isDeleting?: boolean;
}

/** The claim `team/m`, for the type `small` of the provider `cloud`. */
export function buildClaim({
  metadata,
  spec,
  status,
  conditions = {},
  record,
  isDeleting,
}: ClaimOptions = {}): MachineClaim {
  const written = { id: UID, claimUid: UID, claimKey: "team/m", kind: "ssh", location: { at: "record" }, ...record };
  return {
    metadata: {
      namespace: "team",
      name: "m",
      uid: UID,
      ...(record && { annotations: { [MACHINE_ANNOTATION]: JSON.stringify(written) } }),
      ...(isDeleting && { deletionTimestamp: DELETED_AT }),
      ...metadata,
    },
    spec: { providerRef: "cloud", typeRef: "small", tenant: "t", pool: "p", joinSecretRef: { name: "m" }, ...spec },
    status: { conditions: Object.entries(conditions).map(([type, value]) => ({ type, status: value })), ...status },
  };
}

export function buildMachine(uid = UID, spec?: ClaimOptions["spec"]): Machine {
  return { claim: buildClaim({ metadata: { uid }, spec }), location: { at: "rack" } };
}

export function buildProvider(fields: Partial<NodeProvider> = {}): NodeProvider {
  return { metadata: { name: "cloud" }, spec: {}, ...fields };
}

export function buildLedger(entries: Record<string, object>, uid = `${STAMP}-1111`): ConfigMap {
  const data = Object.fromEntries(Object.entries(entries).map(([id, entry]) => [id, JSON.stringify(entry)]));
  return { metadata: { namespace: "nodeyard", name: "ledger", uid }, data };
}
