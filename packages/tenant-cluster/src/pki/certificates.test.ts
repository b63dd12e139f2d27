import { createPrivateKey, X509Certificate } from "node:crypto";
import { expect, it } from "vitest";
import { DAY_MS, isCurrent, issueAuthority, issueCertificate } from "./certificates.ts";

const [ca, otherCa] = await Promise.all([issueAuthority("ca"), issueAuthority("ca")]);
const [SERVER, CLIENT] = ["1.3.6.1.5.5.7.3.1", "1.3.6.1.5.5.7.3.2"];

it.each([
  ["a client's", {}, [CLIENT]],
  ["a server's", { names: ["a"] }, [SERVER]],
  ["an etcd member's", { names: ["a"], isAlsoClient: true }, [SERVER, CLIENT]],
])("%s certificate has only its own usages, and matches its key and CA", async (_, spec, usages) => {
  const { cert, key } = await issueCertificate(ca, { commonName: "system:a", organization: "b, c", ...spec });
  const parsed = new X509Certificate(cert);
  expect([parsed.keyUsage, parsed.ca, parsed.subject]).toEqual([usages, false, "O=b\\, c\nCN=system:a"]);
  expect(parsed.checkPrivateKey(createPrivateKey(key))).toBe(true);
  expect(parsed.checkIssued(new X509Certificate(ca.cert))).toBe(true);
});

const spec = { commonName: "a", names: ["api.example", "*.apps.example", "10.0.0.1", "fd00:0::1"] };
const now = Date.now();
const { cert } = await issueCertificate(ca, spec, now);

it.each<[string, boolean, { pem?: string; authority?: typeof ca; names?: string[]; days?: number }]>([
  ["that is new", true, {}],
  ["with 91 days left", true, { days: 274 }],
  ["with 89 days left", false, { days: 276 }],
  ["that has expired", false, { days: 400 }],
  ["from a clock that was ahead", false, { days: -1 }],
  ["with a name to spare", true, { names: ["api.example"] }],
  ["that lacks a name", false, { names: ["example"] }],
  ["that lacks an address", false, { names: ["10.0.0.11"] }],
  ["of another CA with the same name", false, { authority: otherCa }],
  ["that is damaged", false, { pem: cert.slice(0, 200) }],
  ["that is empty", false, { pem: "" }],
])("a certificate %s is current: %s", (_, expected, { pem = cert, authority = ca, names = spec.names, days = 0 }) => {
  expect(isCurrent(pem, authority, { ...spec, names }, now + days * DAY_MS)).toBe(expected);
});
