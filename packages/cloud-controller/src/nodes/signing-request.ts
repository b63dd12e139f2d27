// @peculiar/x509 needs this polyfill before it loads.
import "reflect-metadata";
import {
  type Extension,
  ExtensionsAttribute,
  GeneralNames,
  Pkcs10CertificateRequest,
  SubjectAlternativeNameExtension,
} from "@peculiar/x509";
import { normalizeIp } from "../addresses.ts";

export interface SigningRequest {
  /** Each attribute as `CN=value`, sorted. */
  subject: string[];
  dnsNames: string[];
  addresses: string[];
  /** It asks for something besides one list of DNS names and IP addresses. */
  hasOthers: boolean;
}

/** Exactly one block. With more, the library and the signer could each read a different one. */
const PEM = /^\s*-----BEGIN CERTIFICATE REQUEST-----([A-Za-z0-9+/=\r\n]+)-----END CERTIFICATE REQUEST-----\s*$/;

/** Rejects unless the text is a PKCS #10 request with a valid signature. */
export async function parseSigningRequest(pem: string): Promise<SigningRequest> {
  const body = PEM.exec(pem)?.[1];
  if (!body) throw new Error("it is not one PEM certificate request");
  const request = new Pkcs10CertificateRequest(Buffer.from(body, "base64"));
  if (!(await request.verify())) throw new Error("its signature is invalid");

  const subject = request.subjectName
    .toJSON()
    .flatMap((part) => Object.entries(part))
    .flatMap(([type, values]) => values.map((value) => `${type}=${value}`))
    .sort();
  const { attributes, extensions } = request;
  // `extensions` shows only the first value of the first such attribute.
  const hasOtherAttributes =
    attributes.length > 1 ||
    attributes.some((each) => !(each instanceof ExtensionsAttribute) || each.values.length > 1);
  const { dnsNames, addresses, hasOthers } = readAlternativeNames(extensions[0]);
  return { subject, dnsNames, addresses, hasOthers: hasOthers || hasOtherAttributes || extensions.length > 1 };
}

function readAlternativeNames(extension: Extension | undefined): Omit<SigningRequest, "subject"> {
  if (!(extension instanceof SubjectAlternativeNameExtension))
    return { dnsNames: [], addresses: [], hasOthers: extension !== undefined };
  const names = extension.names.toJSON().filter(({ type }) => type === "dns" || type === "ip");
  const listValues = (wanted: string): string[] => names.flatMap(({ type, value }) => (type === wanted ? value : []));
  // The library silently drops names of kinds that it does not know. Encoding the rest again shows whether any is missing.
  const isComplete = Buffer.from(new GeneralNames(names).rawData).equals(Buffer.from(extension.value));
  return { dnsNames: listValues("dns"), addresses: listValues("ip").map(normalizeIp), hasOthers: !isComplete };
}
