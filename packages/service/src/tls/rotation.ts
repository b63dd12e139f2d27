import { createPrivateKey, randomBytes, X509Certificate } from "node:crypto";
import { isIP } from "node:net";
import { issueAuthority, issueCertificate, type KeyPair } from "./issue.ts";

export interface Keyring {
  /** Oldest first. Clients must trust them all. */
  authorities: KeyPair[];
  serving?: KeyPair;
}

export interface RotationPolicy {
  names: string[];
  /** Of an authority. A serving certificate lives a quarter as long. */
  lifetimeMs: number;
}

/**
 * The keyring as it should be now; the same object if nothing is due.
 * A successor joins the bundle when an authority has a third of its life left, and starts to sign when it has a sixth.
 * So clients have a sixth of a lifetime to learn of the successor, and replicas another to stop using its predecessor.
 */
export async function rotate(keyring: Keyring, policy: RotationPolicy, now = new Date()): Promise<Keyring> {
  const { names, lifetimeMs } = policy;
  const getLifeLeft = (pair: KeyPair | undefined): number => (getExpiry(pair) - now.getTime()) / lifetimeMs;
  const after = (share: number): Date => new Date(now.getTime() + share * lifetimeMs);

  const authorities = keyring.authorities.filter((authority) => getLifeLeft(authority) > 0);
  let signer = authorities.find((authority) => getLifeLeft(authority) > 1 / 6);
  if (!signer || getLifeLeft(authorities.at(-1)) < 1 / 3) {
    const commonName = `nodeyard CA ${randomBytes(4).toString("hex")}`;
    const successor = await issueAuthority({ commonName, expires: after(1), now });
    authorities.push(successor);
    signer ??= successor;
  }

  let { serving } = keyring;
  if (!serving || getLifeLeft(serving) < 1 / 12 || !isIssuedAsRequired(serving, signer, names)) {
    const expires = after(Math.min(1 / 4, getLifeLeft(signer)));
    serving = await issueCertificate(signer, { commonName: "nodeyard", names, expires, now });
  }
  const isSame =
    authorities.length === keyring.authorities.length && authorities.every((a, at) => a === keyring.authorities[at]);
  return isSame && serving === keyring.serving ? keyring : { authorities, serving };
}

/** Zero for a pair that is damaged, which is then replaced like one that has expired. */
function getExpiry(pair: KeyPair | undefined): number {
  try {
    const certificate = new X509Certificate(pair?.cert ?? "");
    return certificate.checkPrivateKey(createPrivateKey(pair?.key ?? "")) ? Date.parse(certificate.validTo) : 0;
  } catch {
    return 0;
  }
}

function isIssuedAsRequired(serving: KeyPair, signer: KeyPair, names: string[]): boolean {
  const certificate = new X509Certificate(serving.cert);
  const covers = (name: string): unknown => (isIP(name) ? certificate.checkIP(name) : certificate.checkHost(name));
  return certificate.verify(new X509Certificate(signer.cert).publicKey) && names.every(covers);
}
