import { type Client, fromKubeconfigText, hasCode, type IdentitySource } from "@nodeyard/kube";
import { getErrorMessage, type ObjectRef, readKubeconfigText, Secrets, toKey } from "@nodeyard/types";

export type SecretRef = Required<ObjectRef> & { key?: string };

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
