import { type Client, fromKubeconfigText } from "@nodeyard/kube";
import { getErrorMessage, readKubeconfigText, readSecretText, Secrets } from "@nodeyard/types";
import { CREDENTIALS_LABEL, type Inputs } from "../stacks/record.ts";
import { RunError } from "./tofu.ts";

const TYPE_ANNOTATION = "terraform.vcluster.com/type";

function createMissingError(message: string): RunError {
  return new RunError({ reason: "CredentialsMissing", message });
}

/** As environment variables, also for a module's variables, so that no command line shows them. */
export async function readCredentials(
  host: Client,
  namespace: string,
  { credentials, provider }: Inputs,
): Promise<Record<string, string>> {
  const env: Record<string, string> = {};
  for (const name of credentials) {
    const secret = await host.get(Secrets, { namespace, name });
    // Other credentials may be those of another account, in which the machine would seem to be gone.
    if (secret?.metadata.labels?.[CREDENTIALS_LABEL] !== provider) {
      throw createMissingError(
        `The Secret ${namespace}/${name} is gone, or has lost its label ${CREDENTIALS_LABEL}. Put it back.`,
      );
    }
    const prefix = secret.metadata.annotations?.[TYPE_ANNOTATION] === "vars" ? "TF_VAR_" : "";
    for (const key of Object.keys(secret.data ?? {})) env[`${prefix}${key}`] = readSecretText(secret, key) ?? "";
  }
  return env;
}

export async function readTenantKubeconfig(
  host: Client,
  namespace: string,
  { kubeconfig }: Inputs,
): Promise<string | undefined> {
  if (!kubeconfig) return undefined;
  const subject = `The Secret ${namespace}/${kubeconfig.name}`;
  const secret = await host.get(Secrets, { namespace, name: kubeconfig.name });
  if (!secret)
    throw createMissingError(`${subject}, which should hold the tenant's kubeconfig, does not exist. Create it.`);
  try {
    const text = readKubeconfigText(secret, kubeconfig.key);
    fromKubeconfigText(text, { isSelfContained: true });
    return text;
  } catch (error) {
    throw createMissingError(`${subject} holds no usable kubeconfig: ${getErrorMessage(error)}`);
  }
}
