import { readFile } from "node:fs/promises";
import { createSecureContext } from "node:tls";
import { UsageError } from "@nodeyard/config";
import type { Client } from "@nodeyard/kube";
import { getErrorMessage, type ObjectRef, readSecretText, type Secret, Secrets } from "@nodeyard/types";
import type { KeyPair } from "./issue.ts";
import { type Keyring, rotate, type RotationPolicy } from "./rotation.ts";

export interface ServingCertificate extends KeyPair {
  /** What clients must trust. Known only for a certificate that we issued. */
  caBundle?: string;
}

export interface CertificateSource {
  /** The certificate to serve now. */
  load(): Promise<ServingCertificate>;
  reloadMs: number;
}

/** A certificate that someone else, such as cert-manager, issues and renews. */
export function fromCertificateFiles(files: KeyPair): CertificateSource {
  const load = async (): Promise<KeyPair> => {
    try {
      const pair = { cert: await readFile(files.cert, "utf8"), key: await readFile(files.key, "utf8") };
      if (!pair.cert || !pair.key) throw new Error("one of them is empty");
      createSecureContext(pair);
      return pair;
    } catch (error) {
      throw new UsageError(
        `cannot use ${files.cert} with ${files.key}: ${getErrorMessage(error)}. ` +
          "Point --tls-cert-file and --tls-key-file at a PEM certificate and its key.",
      );
    }
  };
  return { load, reloadMs: 1000 };
}

/** A certificate of our own, shared through a Secret. Any replica may rotate it, and the first to write wins. */
export function fromCertificateSecret(
  client: Client,
  ref: Required<ObjectRef>,
  policy: RotationPolicy,
): CertificateSource {
  const load = async (): Promise<ServingCertificate> => {
    const secret = await client.get(Secrets, ref);
    const stored = secret ? readKeyring(secret) : { authorities: [] };
    const keyring = await rotate(stored, policy);
    const stringData = {
      "ca.crt": keyring.authorities.map(({ cert }) => cert).join(""),
      "ca.key": keyring.authorities.map(({ key }) => key).join(""),
      "tls.crt": keyring.serving?.cert ?? "",
      "tls.key": keyring.serving?.key ?? "",
    };
    if (!secret) await client.create(Secrets, { metadata: ref, type: "kubernetes.io/tls", stringData });
    else if (keyring !== stored) await client.update(Secrets, { ...secret, stringData });
    return { cert: stringData["tls.crt"], key: stringData["tls.key"], caBundle: stringData["ca.crt"] };
  };
  return { load, reloadMs: Math.min(10_000, policy.lifetimeMs / 50) };
}

function readKeyring(secret: Secret): Keyring {
  const blocks = (key: string): string[] => readSecretText(secret, key)?.match(/-+BEGIN[^]*?-+END [A-Z ]+-+\n/g) ?? [];
  const keys = blocks("ca.key");
  return {
    authorities: blocks("ca.crt").map((cert, index) => ({ cert, key: keys[index] ?? "" })),
    serving: { cert: readSecretText(secret, "tls.crt") ?? "", key: readSecretText(secret, "tls.key") ?? "" },
  };
}
