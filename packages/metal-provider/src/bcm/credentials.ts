import { PermanentFailure } from "@nodeyard/provider";
import { type BcmSpec, readSecretText, Secrets } from "@nodeyard/types";
import type { Inventory } from "../hosts/inventory.ts";
import type { BcmAccess } from "../hosts/record.ts";
import { HostError } from "../ssh/host-error.ts";

export interface Credentials {
  cert: string;
  key: string;
  ca?: string;
}

export async function readCredentials(inventory: Inventory, { secretRef }: BcmAccess): Promise<Credentials> {
  const { name, namespace = inventory.namespace } = secretRef;
  if (namespace !== inventory.namespace) {
    throw new HostError(
      "SecretNamespaceNotAllowed",
      `secretRef.namespace is ${namespace}, and metal-provider reads Secrets only in its own. Move the Secret to ${inventory.namespace}.`,
    );
  }
  const secret = await inventory.client.get(Secrets, { namespace, name });
  const [cert, key, ca] = ["tls.crt", "tls.key", "ca.crt"].map((each) => secret && readSecretText(secret, each));
  if (cert && key) return { cert, key, ca: ca || undefined };
  throw new HostError(
    "CredentialsMissing",
    `the Secret ${namespace}/${name} is missing, or lacks tls.crt or tls.key. Put a client certificate of BCM there.`,
  );
}

/** Without these no host can be served, so the NodeProvider as a whole says what is missing. */
export async function checkSecrets(inventory: Inventory, spec: BcmSpec): Promise<void> {
  try {
    await readCredentials(inventory, spec);
    await inventory.readSecretKey(spec.privateKeySecretRef ?? spec.secretRef, "ssh-privatekey");
  } catch (error) {
    if (!(error instanceof HostError)) throw error;
    throw new PermanentFailure(error.reason, `Hosts need BCM's API and an SSH login, but ${error.message}`);
  }
}
