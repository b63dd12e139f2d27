// What the shim creates for a machine besides its claim. The ledger entry is created first and deleted last, so that
// after a crash at any step the ledger still names everything that has to be deleted.
import type { Client, Ledger } from "@nodeyard/kube";
import { type ObjectRef, Secrets } from "@nodeyard/types";
import { revokeToken } from "../join/token.ts";

/** Call it only when it is certain that there is no machine. */
export async function deleteDependents(
  { host, tenant, ledger }: { host: Client; tenant: Client; ledger: Pick<Ledger, "release"> },
  claim: ObjectRef,
): Promise<void> {
  await Promise.all([
    revokeToken(tenant, claim),
    host.delete(Secrets, { namespace: claim.namespace, name: claim.name }),
  ]);
  await ledger.release(claim.name);
}
