import { SocketAddress } from "node:net";
import forge from "node-forge";

export interface SigningRequest {
  /** Pairs of an attribute's OID and its value. */
  subject: [string, string][];
  dnsNames: string[];
  addresses: string[];
  /** It asks for a name of another kind, or for another extension. */
  hasOthers: boolean;
}

export const Oid = { commonName: "2.5.4.3", organization: "2.5.4.10" } as const;
const ALTERNATIVE_NAMES = "2.5.29.17";
const [DNS_NAME, IP_ADDRESS] = [2, 7];

type Part = forge.asn1.Asn1 | undefined;

function partsOf(part: Part): forge.asn1.Asn1[] {
  if (!Array.isArray(part?.value)) throw new Error("it is not a signing request");
  return part.value;
}

function bytesOf(part: Part): string {
  if (typeof part?.value !== "string") throw new Error("it is not a signing request");
  return part.value;
}

/** node-forge reads only those with an RSA key, and a kubelet's is ECDSA. The API server has checked the signature. */
export function parseSigningRequest(pem: string): SigningRequest {
  const [, name, , attributes] = partsOf(partsOf(forge.asn1.fromDer(forge.pem.decode(pem)[0]?.body ?? ""))[0]);
  const subject = partsOf(name)
    .flatMap(partsOf)
    .map(partsOf)
    .map(([type, value]): [string, string] => [forge.asn1.derToOid(bytesOf(type)), bytesOf(value)]);
  const extensions = partsOf(attributes)
    .flatMap((attribute) => partsOf(partsOf(attribute)[1]))
    .flatMap(partsOf)
    .map(partsOf);
  const lists = extensions.filter(([type]) => forge.asn1.derToOid(bytesOf(type)) === ALTERNATIVE_NAMES);
  const names = lists.flatMap((extension) => partsOf(forge.asn1.fromDer(bytesOf(extension.at(-1)))));
  const ofKind = (tag: number): string[] => names.filter(({ type }) => Number(type) === tag).map(bytesOf);
  const [dnsNames, addresses] = [ofKind(DNS_NAME), ofKind(IP_ADDRESS).map(addressIn)];
  return {
    subject,
    dnsNames,
    addresses,
    hasOthers: lists.length < extensions.length || dnsNames.length + addresses.length < names.length,
  };
}

function addressIn(bytes: string): string {
  const buffer = Buffer.from(bytes, "binary");
  return buffer.length === 4 ? buffer.join(".") : normalizeIp(buffer.toString("hex").replace(/(.{4})(?!$)/g, "$1:"));
}

export function normalizeIp(address: string): string {
  return address.includes(":") ? new SocketAddress({ address, family: "ipv6" }).address : address;
}
