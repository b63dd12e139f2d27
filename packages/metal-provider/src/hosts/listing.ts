// How the hosts that NodeProviders list map to records.
import type { NodeProvider } from "@nodeyard/types";
import { parseHostKey } from "../ssh/host-key.ts";
import { getHostKey, getRecordName, type Host, type HostAccess, listHosts } from "./record.ts";

const indexes = new WeakMap<NodeProvider, Map<string, HostAccess>>();

function indexListings(provider: NodeProvider): Map<string, HostAccess> {
  const index = indexes.get(provider) ?? new Map(listHosts(provider).map((access) => [getRecordName(access), access]));
  indexes.set(provider, index);
  return index;
}

/** If two providers list a host, the one that its record names keeps it. */
export function findListing(
  providers: NodeProvider[],
  recordName: string,
  current: string | undefined,
): HostAccess | undefined {
  const listings = providers.flatMap((provider) => indexListings(provider).get(recordName) ?? []);
  return listings.find(({ provider }) => provider === current) ?? listings[0];
}

/** A host that moves to another address keeps its key, and with it the tenant that has had root on it. */
export function findHistory(hosts: Host[], { hostKey }: HostAccess): Pick<Host, "lastTenant" | "seals"> {
  const fingerprint = parseHostKey(hostKey)?.fingerprint;
  const used = hosts.filter(({ lastTenant }) => fingerprint && lastTenant !== undefined);
  const { lastTenant, seals } = used.find((host) => parseHostKey(getHostKey(host))?.fingerprint === fingerprint) ?? {};
  return { lastTenant, seals };
}

/** Removing a host from the list and adding it again must not hide who has had root on it. */
export function canDeleteRecord(host: Host): boolean {
  // A host of BCM is re-imaged whenever it is listed anew, so its record is needed only until its device is released.
  return !host.loan && (host.access.bcm ? !host.device : host.lastTenant === undefined);
}
