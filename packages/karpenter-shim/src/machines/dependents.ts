// What the shim makes for a machine besides its claim. The reservation comes first and goes last, so that after a
// crash at any step the ledger still names everything that has to be removed.
import { type ObjectRef, Secrets } from "@nodeyard/types";
import type { Context } from "../informers.ts";
import { revokeToken } from "../join/token.ts";

/** Call it only when it is certain that there is no machine. */
export async function deleteDependents({ host, tenant, ledger }: Context, claim: ObjectRef): Promise<void> {
  await Promise.all([
    revokeToken(tenant, claim),
    host.delete(Secrets, { namespace: claim.namespace, name: claim.name }),
  ]);
  await ledger.release(claim.name);
}
