// What a NodeProvider's status says about its node types.
import { isDeepStrictEqual } from "node:util";
import { buildPublishedType } from "@nodeyard/auto-nodes/node-types";
import {
  groupBy,
  type NodeProvider,
  PROVIDER_HEARTBEAT_MS,
  type PublishedType,
  type StatusUpdate,
} from "@nodeyard/types";
import type { Machine, Offer } from "../back-end.ts";

/** A write must not cause the next one. */
const MIN_HEARTBEAT_INTERVAL_MS = 1000;

/** `admitted` may hold the machines of other NodeProviders too. */
export function buildPublishedTypes(provider: NodeProvider, offers: Offer[], admitted: Machine[]): PublishedType[] {
  const own = admitted.filter(({ claim }) => claim.spec.providerRef === provider.metadata.name);
  const byType = groupBy(own, ({ claim }) => claim.spec.typeRef);
  return offers.map((offer) => buildPublishedType(provider, offer, byType.get(offer.name)?.length ?? 0));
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
