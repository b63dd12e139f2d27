import type { Client } from "@nodeyard/kube";
import { buildOwnerReference, MachineClaims, Secrets } from "@nodeyard/types";
import { revokeToken } from "../../join/token.ts";
import type { Machine, Step } from "./steps.ts";

/** Revokes a registered machine's bootstrap token, once in each process. */
export class RegistrationStep implements Step {
  private readonly done = new Set<string>();

  constructor(private readonly deps: { host: Client; tenant: Client }) {}

  async reconcile({ claim }: Machine): Promise<void> {
    const { host, tenant } = this.deps;
    if (this.done.has(claim.metadata.name)) return;
    await revokeToken(tenant, claim.metadata);
    // The launch may have failed to set the owner, which deletes the join Secret if the shim is gone.
    const secret = await host.get(Secrets, claim.metadata);
    const ownerReferences = [buildOwnerReference(MachineClaims, claim)];
    if (secret && !secret.metadata.ownerReferences)
      await host.patch(Secrets, claim.metadata, { metadata: { ownerReferences } });
    this.done.add(claim.metadata.name);
  }

  forget(claimName: string): void {
    this.done.delete(claimName);
  }
}
