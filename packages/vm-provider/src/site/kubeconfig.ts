import { type Client, hasCode, type IdentitySource, kubeconfigText } from "@nodeyard/kube";
import { keyOf, messageOf, type ObjectRef, type Secret, Secrets, secretText } from "@nodeyard/types";

export type SecretRef = Required<ObjectRef> & { key?: string };

/** The operator must act. It says nothing about any machine. */
export class CredentialsError extends Error {
  override readonly name = "CredentialsError";

  constructor(
    readonly reason: "CredentialsMissing" | "CredentialsInvalid" | "CredentialsRejected" | "ClusterChanged",
    message: string,
  ) {
    super(message);
  }
}

/** Rancher's, vCluster's and Cluster API's. */
const USUAL_KEYS = ["kubeconfig", "config", "value"];

/** Reads the Secret anew on each call, so renewed credentials need no restart. */
export function kubeconfigIn(host: Client, ref: SecretRef): IdentitySource {
  const subject = `The Secret ${keyOf(ref)}`;
  return async () => {
    const secret = await host.get(Secrets, ref).catch((error: unknown) => {
      if (!hasCode(error, 403)) throw error;
      throw new CredentialsError(
        "CredentialsMissing",
        `${subject} may not be read. Move it to vm-provider's namespace.`,
      );
    });
    if (!secret) throw new CredentialsError("CredentialsMissing", `${subject} does not exist. Create it.`);
    try {
      return await kubeconfigText(textIn(secret, ref.key), { isSelfContained: true })();
    } catch (error) {
      throw new CredentialsError("CredentialsInvalid", `${subject} holds no usable kubeconfig: ${messageOf(error)}`);
    }
  };
}

function textIn(secret: Secret, given: string | undefined): string {
  const keys = Object.keys(secret.data ?? {});
  const key = given ?? USUAL_KEYS.find((usual) => keys.includes(usual)) ?? (keys.length === 1 ? keys[0] : undefined);
  const text = key && secretText(secret, key);
  if (text) return text;
  throw new Error(`its keys are [${keys.join(", ")}]. Name the right one in kubeconfigSecretRef.key.`);
}
