import { hasFinalizer, readReservations } from "@nodeyard/kube";
import { formatShortList, type HookContext } from "@nodeyard/service";
import { type BackEndKind, ConfigMaps, MachineClaims, NodeProviders, toKey } from "@nodeyard/types";
import { getFinalizerName } from "./claims/finalizer.ts";

/** Describes the machines that only this install can destroy, if there are any. */
export async function describeRemainingMachines(
  { host, flags }: HookContext,
  name: string,
  kinds: BackEndKind[],
): Promise<string | undefined> {
  const { namespace } = flags;
  const [claims, providers, ledger] = await Promise.all([
    host.list(MachineClaims),
    host.list(NodeProviders),
    host.get(ConfigMaps, { namespace, name: `${name}-ledger` }),
  ]);
  const servedBy = new Map(providers.map(({ metadata, status }) => [metadata.name, status?.servedBy]));
  const own = claims
    .filter(({ spec }) => (servedBy.get(spec.providerRef) ?? namespace) === namespace)
    .filter((claim) => kinds.some((kind) => hasFinalizer(claim, getFinalizerName({ kind }))));
  if (own.length > 0) {
    return `${name} still has machines: ${formatShortList(own.map(({ metadata }) => toKey(metadata)))}.
Remove the pools that use it from their tenants, and wait until the MachineClaims are gone.`;
  }
  if (readReservations(ledger).size === 0) return undefined;
  return `${name} still has machines whose claims no longer exist. Wait while it destroys them, or see the condition MachinesClaimed of its NodeProviders, and its log.`;
}
