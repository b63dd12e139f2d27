import { type Client, fromKubeconfigText, hasCode, type IdentitySource } from "@nodeyard/kube";
import { type ClusterRef, getErrorMessage, type ObjectRef, readKubeconfigText, Secrets, toKey } from "@nodeyard/types";
import type { Location } from "./back-end.ts";

export type SecretRef = Required<ObjectRef> & { key?: string };

/** Undefined for the host cluster. */
export function resolveSecretRef(
  { kubeconfigSecretRef: ref }: ClusterRef,
  ownNamespace: string,
): SecretRef | undefined {
  return ref && { ...ref, namespace: ref.namespace ?? ownNamespace };
}

/** The part of a machine's location that names its cluster's kubeconfig. */
export function toSecretLocation({ namespace, name, key }: SecretRef): Location {
  return { secretNamespace: namespace, secretName: name, ...(key && { secretKey: key }) };
}

/** Undefined for a machine in the host cluster. */
export function readSecretRef({ secretNamespace = "", secretName, secretKey }: Location): SecretRef | undefined {
  return secretName ? { namespace: secretNamespace, name: secretName, key: secretKey } : undefined;
}

/** The operator must fix the credentials. This says nothing about whether a machine exists. */
export class CredentialsError extends Error {
  override readonly name = "CredentialsError";

  constructor(
    readonly reason: "CredentialsMissing" | "CredentialsInvalid" | "CredentialsRejected" | "ClusterChanged",
    message: string,
  ) {
    super(message);
  }
}

/** Reads the Secret on each call, so renewed credentials need no restart. */
export function fromKubeconfigSecret(host: Client, ref: SecretRef): IdentitySource {
  const subject = `The Secret ${toKey(ref)}`;
  return async () => {
    const secret = await host.get(Secrets, ref).catch((error: unknown) => {
      if (!hasCode(error, 403)) throw error;
      throw new CredentialsError(
        "CredentialsMissing",
        `${subject} may not be read. Move it to the provider's namespace.`,
      );
    });
    if (!secret) throw new CredentialsError("CredentialsMissing", `${subject} does not exist. Create it.`);
    try {
      return await fromKubeconfigText(readKubeconfigText(secret, ref.key), { isSelfContained: true })();
    } catch (error) {
      throw new CredentialsError(
        "CredentialsInvalid",
        `${subject} holds no usable kubeconfig: ${getErrorMessage(error)}`,
      );
    }
  };
}
