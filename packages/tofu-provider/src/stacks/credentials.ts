import { CREDENTIALS_PROPERTY } from "@nodeyard/auto-nodes/node-types";
import { PermanentFailure } from "@nodeyard/provider";
import { parseKey, type Secret } from "@nodeyard/types";
import { CREDENTIALS_LABEL } from "./record.ts";

/** `secrets` are those in the namespace that have the provider's label. A namespace in `choice` is ignored. */
export function selectCredentials(
  secrets: Secret[],
  { namespace, provider, choice = "*" }: { namespace: string; provider: string; choice?: string },
): string[] {
  const known = secrets.map(({ metadata }) => metadata.name);
  const names = choice === "*" ? known : choice.split(",").map((name) => parseKey(name.trim()).name);
  const missing = names.find((name) => !known.includes(name));
  if (missing !== undefined) {
    const message = `The Secret ${namespace}/${missing} does not exist, or lacks the label ${CREDENTIALS_LABEL}=${provider}. Fix that, or the property ${CREDENTIALS_PROPERTY}.`;
    throw new PermanentFailure("CredentialsMissing", message);
  }
  const keys = secrets.flatMap(({ metadata, data = {} }) => (names.includes(metadata.name) ? Object.keys(data) : []));
  const duplicate = keys.find((key, index) => keys.indexOf(key) < index);
  if (!duplicate) return names;
  const message = `Several of the Secrets ${names.join(", ")} have the key ${duplicate}. Name one in the property ${CREDENTIALS_PROPERTY}.`;
  throw new PermanentFailure("CredentialsAmbiguous", message);
}
