import { createHash, randomInt } from "node:crypto";
import type { Client } from "@nodeyard/kube";
import {
  formatTimestamp,
  NodeyardLabel,
  type ObjectRef,
  type OwnerReference,
  readSecretText,
  type Secret,
  Secrets,
  toKey,
} from "@nodeyard/types";

/** The ID is derived from the claim's name, so that the token can be found again after a crash without listing Secrets. */
function computeTokenId(claim: ObjectRef): string {
  const digest = createHash("sha256").update(toKey(claim)).digest();
  return (digest.readUIntBE(0, 6) % 36 ** 6).toString(36).padStart(6, "0");
}

function getTokenSecretRef(claim: ObjectRef): ObjectRef {
  return { namespace: "kube-system", name: `bootstrap-token-${computeTokenId(claim)}` };
}

function isOwnedBy(secret: Secret, claim: ObjectRef): boolean {
  return secret.metadata.labels?.[NodeyardLabel.claim] === claim.name;
}

/** A bootstrap token for this machine alone. Undefined if another token has its ID. */
export async function issueToken(
  tenant: Client,
  claim: ObjectRef,
  { method, lifetimeMs, owner }: { method: string; lifetimeMs: number; owner?: OwnerReference },
): Promise<string | undefined> {
  const id = computeTokenId(claim);
  const stored = await tenant.ensure(Secrets, {
    metadata: {
      ...getTokenSecretRef(claim),
      labels: { [NodeyardLabel.claim]: claim.name },
      ownerReferences: owner && [owner],
    },
    type: "bootstrap.kubernetes.io/token",
    stringData: {
      description: `Lets the machine ${claim.name} join. nodeyard deletes it afterwards.`,
      "token-id": id,
      "token-secret": Array.from({ length: 16 }, () => randomInt(36).toString(36)).join(""),
      expiration: formatTimestamp(new Date(Date.now() + lifetimeMs)),
      "usage-bootstrap-authentication": "true",
      "usage-bootstrap-signing": "true",
      "auth-extra-groups": `system:bootstrappers:${method}:default-node-token`,
    },
  });
  // The tenant controls the response, and the token goes into a script.
  const secret = readSecretText(stored, "token-secret") ?? "";
  return isOwnedBy(stored, claim) && /^[a-z0-9]{16}$/.test(secret) ? `${id}.${secret}` : undefined;
}

export async function revokeToken(tenant: Client, claim: ObjectRef): Promise<void> {
  const stored = await tenant.get(Secrets, getTokenSecretRef(claim));
  if (stored && isOwnedBy(stored, claim)) await tenant.delete(Secrets, stored.metadata);
}
