// A machine's entry in the ledger. Its note is the namespace of its claim.
import { type Client, readReservations, type Reservation } from "@nodeyard/kube";
import { type ConfigMap, ConfigMaps, type ResourceList, toKey } from "@nodeyard/types";
import type { Lister } from "../informers.ts";
import type { Settings } from "../settings.ts";

export function buildReservation({ claimNamespace }: Settings, pool: string, resources: ResourceList): Reservation {
  return { account: pool, resources, note: claimNamespace };
}

/** By the cache. */
export function isReserved(ledgers: Lister<ConfigMap>, settings: Settings, claimName: string): boolean {
  return Object.hasOwn(ledgers.get(toKey(settings.ledger))?.data ?? {}, claimName);
}

/** Under another claimNamespace every machine would seem gone, so Karpenter would delete its Node and leave it running. */
export async function findClaimNamespaceMismatch(
  host: Client,
  { ledger, claimNamespace }: Settings,
): Promise<string | undefined> {
  const namespaces = [...readReservations(await host.get(ConfigMaps, ledger)).values()].map(({ note }) => note);
  const former = namespaces.find((namespace) => typeof namespace === "string" && namespace !== claimNamespace);
  return typeof former === "string"
    ? `claimNamespace is ${claimNamespace}, and the tenant has machines in ${former}. Set it back until they are gone.`
    : undefined;
}
