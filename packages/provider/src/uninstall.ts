import { hasFinalizer, reservationsIn } from "@nodeyard/kube";
import { firstFew, type Install } from "@nodeyard/service";
import { type BackEndKind, ConfigMaps, keyOf, MachineClaims, NodeProviders } from "@nodeyard/types";
import { finalizerOf } from "./claims/destroy.ts";

/** Says which machines only this install can destroy, if there are any. */
export async function machinesInCare(
  { host, flags }: Install,
  name: string,
  kinds: BackEndKind[],
): Promise<string | undefined> {
  const { namespace } = flags;
  const [claims, providers, ledger] = await Promise.all([
    host.list(MachineClaims),
    host.list(NodeProviders),
    host.get(ConfigMaps, { namespace, name: `${name}-ledger` }),
  ]);
  const servers = new Map(providers.map(({ metadata, status }) => [metadata.name, status?.servedBy]));
  const own = claims
    .filter(({ spec }) => (servers.get(spec.providerRef) ?? namespace) === namespace)
    .filter((claim) => kinds.some((kind) => hasFinalizer(claim, finalizerOf({ kind }))));
  if (own.length > 0) {
    return `${name} still has machines: ${firstFew(own.map(({ metadata }) => keyOf(metadata)))}.
Remove the pools that use it from their tenants, and wait until the MachineClaims are gone.`;
  }
  if (reservationsIn(ledger).size === 0) return undefined;
  return `${name} still has machines whose claims have gone. Wait while it destroys them, or see the condition MachinesClaimed of its NodeProviders, and its log.`;
}
