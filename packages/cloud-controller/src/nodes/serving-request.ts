// Whether a kubelet's request for a serving certificate may be approved.
import { isIP } from "node:net";
import { isDeepStrictEqual } from "node:util";
import {
  type CertificateSigningRequest,
  IP_ADDRESS_TYPES,
  listNodeNames,
  type MachineClaim,
  NAME_ADDRESS_TYPES,
} from "@nodeyard/types";
import { normalizeIp } from "../addresses.ts";
import { parseSigningRequest, type SigningRequest } from "./signing-request.ts";

export const NODE_PREFIX = "system:node:";
const USAGES = ["server auth", "digital signature", "key encipherment"];

/** Returns why it may not be approved. The Node's own addresses prove nothing, because its kubelet can write them. */
export async function validateServingRequest(
  { spec }: CertificateSigningRequest,
  claim: MachineClaim,
): Promise<string | undefined> {
  if (!spec.groups?.includes("system:nodes")) return "It does not come from a node.";
  if (!spec.usages?.includes("server auth") || !spec.usages.every((usage) => USAGES.includes(usage)))
    return "It asks for more than a server needs.";
  const name = listNodeNames(claim).find((each) => spec.username === `${NODE_PREFIX}${each}`) ?? claim.metadata.name;
  try {
    return validateNames(await parseSigningRequest(Buffer.from(spec.request, "base64").toString()), claim, name);
  } catch {
    return "It cannot be read, or its signature is invalid.";
  }
}

function validateNames(
  { subject, dnsNames, addresses, hasOthers }: SigningRequest,
  claim: MachineClaim,
  name: string,
): string | undefined {
  if (!isDeepStrictEqual(subject, [`CN=${NODE_PREFIX}${name}`, "O=system:nodes"]))
    return "Its subject is not that of the node that sent it.";
  if (hasOthers || dnsNames.length + addresses.length === 0)
    return "It must ask for DNS names or IP addresses, and for nothing else.";
  const listAddresses = (types: string[]): string[] =>
    claim.status?.addresses?.flatMap(({ type, address }) => (types.includes(type) ? address : [])) ?? [];
  // The type matters: a VM's guest agent can report any text as an IP address.
  const ownNames = [name, ...listAddresses(NAME_ADDRESS_TYPES)].map(normalizeDnsName);
  if (dnsNames.some((each) => !ownNames.includes(normalizeDnsName(each))))
    return "It has a DNS name that is neither the node's nor one that the provider knows for this machine.";
  // A kubelet asks for a Hostname that is an IP address as an IP address.
  const ownAddresses = listAddresses([...IP_ADDRESS_TYPES, "Hostname"])
    .filter((address) => isIP(address))
    .map(normalizeIp);
  const foreign = addresses.find((address) => !ownAddresses.includes(address));
  return foreign === undefined ? undefined : `The provider does not know ${foreign} as an address of this machine.`;
}

function normalizeDnsName(name: string): string {
  return name.toLowerCase().replace(/\.$/, "");
}
