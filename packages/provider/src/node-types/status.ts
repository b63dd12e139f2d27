// What a NodeProvider's status says about its node types.
import { isDeepStrictEqual } from "node:util";
import {
  computeDefaultCost,
  findUnitMistake,
  groupBy,
  type NodeProvider,
  PROVIDER_HEARTBEAT_MS,
  type PublishedType,
  type StatusUpdate,
} from "@nodeyard/types";
import type { Machine, Offer, Refusal } from "../back-end.ts";

/** A write must not cause the next one. */
const MIN_HEARTBEAT_INTERVAL_MS = 1000;

/** `admitted` may hold the machines of other NodeProviders too. */
export function buildPublishedTypes(provider: NodeProvider, offers: Offer[], admitted: Machine[]): PublishedType[] {
  const own = admitted.filter(({ claim }) => claim.spec.providerRef === provider.metadata.name);
  const byType = groupBy(own, ({ claim }) => claim.spec.typeRef);
  return offers.map((offer) => buildPublishedType(provider, offer, byType.get(offer.name)?.length ?? 0));
}

function buildPublishedType(provider: NodeProvider, { maxCapacity, ...offer }: Offer, machines: number): PublishedType {
  const properties = { ...provider.spec.properties, ...offer.properties };
  const type = { ...offer, properties, cost: offer.cost ?? computeDefaultCost(offer.resources) };
  const [unitError] = Object.entries(offer.resources).flatMap(([name, amount]) => findUnitMistake(name, amount) ?? []);
  if (unitError)
    return {
      ...type,
      available: 0,
      full: false,
      // A typo must not replace the type's nodes.
      templateHash: undefined,
      reason: "InvalidResources",
      message: `Node type ${offer.name}: ${unitError}`,
    };
  if (maxCapacity === undefined || offer.available === 0) return type;
  const available = Math.min(offer.available ?? Infinity, Math.max(0, maxCapacity - machines));
  return {
    ...type,
    available,
    ...(available === 0 && { full: true, ...buildMaxCapacityRefusal(offer.name, maxCapacity) }),
  };
}

export function buildMaxCapacityRefusal(typeName: string, maxCapacity: number): Refusal {
  const message = `Node type ${typeName} has reached its maxCapacity of ${maxCapacity}. Raise it, or wait until a machine is deleted.`;
  return { reason: "MaxCapacityReached", message };
}

export function summarizeNodeTypes(types: PublishedType[]): StatusUpdate {
  if (types.length === 0) return { phase: "Failed", reason: "NoNodeTypes", message: "Add at least one of nodeTypes." };
  const unavailable = types.filter(({ available }) => available === 0);
  const message = `${types.length - unavailable.length} of ${types.length} node types can be built. ${unavailable[0]?.message ?? ""}`;
  return { phase: "Available", reason: "Ready", message: message.trim() };
}

/** Every shim receives each write, so the heartbeat is renewed along with other changes, and alone only when it is due. */
export function isHeartbeatDue(
  current: NodeProvider["status"],
  update: NodeProvider["status"],
  ageMs: number,
): boolean {
  // Through JSON, so that an undefined field equals an absent one.
  const isChanged = !isDeepStrictEqual(JSON.parse(JSON.stringify({ ...current, ...update })), current);
  return ageMs >= (isChanged ? MIN_HEARTBEAT_INTERVAL_MS : PROVIDER_HEARTBEAT_MS);
}
