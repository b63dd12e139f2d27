// Why a claim is refused.
import { buildMaxCapacityRefusal } from "@nodeyard/auto-nodes/node-types";
import { type Reservation, sumUsage } from "@nodeyard/kube";
import { allowsNamespace, fits, type MachineClaim, type NodeProvider } from "@nodeyard/types";
import type { Offer, Refusal } from "../back-end.ts";
import { formatAccount } from "./reservation.ts";

/** What admission needs of a node type. Both an offer and an entry of the spec have it. */
export type TypeLimits = Pick<Offer, "name" | "maxCapacity" | "available" | "reason" | "message">;

export function checkNamespace({ metadata, spec }: MachineClaim, provider: NodeProvider): Refusal | undefined {
  const { namespace = "" } = metadata;
  if (allowsNamespace(provider, namespace)) return undefined;
  const message = `NodeProvider ${spec.providerRef} takes no claims from ${namespace}. Add it to spec.allowedNamespaces.`;
  return { reason: "NamespaceNotAllowed", message };
}

export function selectNodeType({ spec }: MachineClaim, types: TypeLimits[]): { type: TypeLimits } | Refusal {
  const { providerRef, typeRef } = spec;
  const type = types.find(({ name }) => name === typeRef);
  if (!type) {
    const names = types.map(({ name }) => name).join(", ");
    return { reason: "UnknownType", message: `NodeProvider ${providerRef} has no type ${typeRef}. It has ${names}.` };
  }
  if (type.available !== 0) return { type };
  return { reason: type.reason ?? "NoCapacity", message: type.message ?? "", inCatalogue: true };
}

export function checkMaxCapacity(
  providerName: string,
  { name, maxCapacity }: TypeLimits,
  others: Iterable<Reservation>,
): Refusal | undefined {
  if (maxCapacity === undefined) return undefined;
  const isReached = fits({ machines: maxCapacity }, sumUsage(others, formatAccount(providerName, name)));
  return isReached ? { ...buildMaxCapacityRefusal(name, maxCapacity), inCatalogue: true } : undefined;
}
