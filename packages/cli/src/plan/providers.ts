// What a changed NodeProvider's status would publish.
import { isDeepStrictEqual } from "node:util";
import { buildPublishedType, isMissingSize, type Offer } from "@nodeyard/auto-nodes/node-types";
import { groupBy, isRefused, type MachineClaim, type NodeProvider, type PublishedType } from "@nodeyard/types";
import { type Lookup, type PredictedOffer, predictOffers } from "./offers.ts";

/** `ProviderHash`: the running provider publishes another hash than this command computes. */
export type TypeDoubt = Lookup | "ProviderHash";

export interface TypePrediction {
  /** Why its machines may drift although the predicted type shows no reason. */
  doubt?: TypeDoubt;
  /** Its hash is known only to differ from this one, which it has now. */
  differsFrom?: string;
  /** Only the provider can tell whether it can be built, and how often. */
  isUnchecked: boolean;
}

export interface PredictedProvider {
  provider: NodeProvider;
  /** Empty for a NodeProvider that does not change. */
  types: Map<string, TypePrediction>;
}

/** What the host has of a type. */
interface CurrentType extends PredictedOffer {
  published: PublishedType;
  machines: number;
}

export function predictProvider(
  wanted: NodeProvider,
  live: NodeProvider | undefined,
  claims: MachineClaim[],
): PredictedProvider {
  const own = claims.filter((claim) => claim.spec.providerRef === wanted.metadata.name && !isRefused(claim));
  const byType = groupBy(own, ({ spec }) => spec.typeRef);
  const countMachines = (name: string): number => byType.get(name)?.length ?? 0;
  const current = new Map<string, CurrentType>();
  // Types that were published for an earlier spec say nothing about this one.
  const isPublished =
    live?.status?.observedGeneration === live?.metadata.generation && live?.status?.phase !== "Failed";
  for (const predicted of live && isPublished ? predictOffers(live) : []) {
    const published = live?.status?.nodeTypes?.find(({ name }) => name === predicted.offer.name);
    if (published) current.set(published.name, { ...predicted, published, machines: countMachines(published.name) });
  }
  const types = new Map<string, TypePrediction>();
  const nodeTypes = predictOffers({ ...wanted, status: live?.status }).map((next) => {
    const { offer, ...prediction } = predictType(next, current.get(next.offer.name));
    types.set(offer.name, prediction);
    const machines = countMachines(offer.name);
    const capacity = prediction.isUnchecked && next.hosts ? getHostCapacity(next.hosts - machines) : {};
    const type = buildPublishedType(wanted, { ...offer, ...capacity }, machines);
    // The default cost follows from the size.
    return isMissingSize(offer) ? { ...type, cost: offer.cost } : type;
  });
  return { provider: { ...wanted, status: { ...live?.status, nodeTypes } }, types };
}

function predictType(next: PredictedOffer, current: CurrentType | undefined): TypePrediction & { offer: Offer } {
  const { lookups } = next;
  if (next.offer.available === 0) return { offer: next.offer, isUnchecked: false };
  const changed = (Object.keys(lookups) as Lookup[]).filter(
    (key) => !isDeepStrictEqual(lookups[key], current?.lookups[key]),
  );
  // The provider may not publish the hash that the command has computed.
  const unhashed = { ...next.offer, templateHash: undefined };
  const doubt = changed.find((lookup) => lookup !== "InfrastructureCluster");
  if (!current) return { offer: doubt ? unhashed : next.offer, doubt: doubt ?? changed[0], isUnchecked: true };
  if (doubt) return { offer: withPublishedSize(unhashed, next, current), doubt, isUnchecked: true };

  const offer = withPublishedSize(next.offer, next, current);
  const [computed, published] = [current.offer.templateHash, current.published.templateHash];
  const isSameTemplate = offer.templateHash === computed;
  if (isSameTemplate && next.buildDigest === current.buildDigest && changed.length === 0)
    return { offer: { ...offer, templateHash: published, ...getBackEndCapacity(current) }, isUnchecked: false };
  const prediction = { offer, doubt: changed[0], isUnchecked: true };
  if (isSameTemplate && published) return { ...prediction, offer: { ...offer, templateHash: published } };
  if (lookups.GitSource && published) return { ...prediction, differsFrom: published };
  if (lookups.GitSource) return { ...prediction, offer: unhashed, doubt: "GitSource" };
  const isOtherHash = computed && published && computed !== published && !current.lookups.GitSource;
  return isOtherHash
    ? { ...prediction, offer: { ...offer, templateHash: undefined }, doubt: "ProviderHash" }
    : prediction;
}

/** An instancetype's size is the one that was last published, as far as the command knows. */
function withPublishedSize(offer: Offer, { lookups }: PredictedOffer, current: CurrentType): Offer {
  if (lookups.CustomSettings) return withPublishedAdditions(offer, current);
  const { cpu, memory } = current.published.resources;
  if (!lookups.Instancetype || cpu === undefined || memory === undefined) return offer;
  const isSame = isDeepStrictEqual(lookups.Instancetype, current.lookups.Instancetype);
  return isSame ? { ...offer, resources: { ...offer.resources, cpu, memory } } : offer;
}

/** What a custom provider publishes beyond its spec stays, as far as the command knows. */
function withPublishedAdditions(offer: Offer, { published, offer: declared }: CurrentType): Offer {
  const findAdded = <Value>(all: Record<string, Value> = {}, written: object = {}): Record<string, Value> =>
    Object.fromEntries(Object.entries(all).filter(([key]) => !Object.hasOwn(written, key)));
  return {
    ...offer,
    resources: { ...findAdded(published.resources, declared.resources), ...offer.resources },
    properties: { ...findAdded(published.properties, declared.properties), ...offer.properties },
  };
}

/** Unknown where the type's maxCapacity was the lower limit. */
function getBackEndCapacity({ published, offer, machines }: CurrentType): Partial<Offer> {
  const { available, full, reason, message } = published;
  const isCapped =
    available === 0 ? reason === "MaxCapacityReached" : available === (offer.maxCapacity ?? Infinity) - machines;
  return isCapped ? {} : { available, full, reason, message };
}

/** At best, every listed host works. */
function getHostCapacity(free: number): Partial<Offer> {
  return free > 0 ? { available: free } : { available: 0, full: true, reason: "AllHostsLent" };
}
