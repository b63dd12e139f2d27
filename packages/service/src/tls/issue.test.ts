import { X509Certificate } from "node:crypto";
import forge from "node-forge";
import { expect, it } from "vitest";
import { createSigningRequest, generateKeys, issueAuthority, issueCertificate } from "./issue.ts";

const common = { now: new Date("2030-01-01T12:00Z"), expires: new Date("2030-02-01T00:00Z"), keys: generateKeys() };
const authority = await issueAuthority({ ...common, commonName: "test CA" });
const ca = new X509Certificate(authority.cert);

it("issues a CA that is valid from an hour ago", () => {
  expect(ca).toMatchObject({ ca: true, validFrom: "Jan  1 11:00:00 2030 GMT", validTo: "Feb  1 00:00:00 2030 GMT" });
});

it.each([
  ["server", ["a.invalid", "192.0.2.1"], "DNS:a.invalid, IP Address:192.0.2.1", "1.3.6.1.5.5.7.3.1"],
  ["client", undefined, undefined, "1.3.6.1.5.5.7.3.2"],
])("issues a %s certificate that is good for nothing else", async (_, names, subjectAltName, usage) => {
  const { cert } = await issueCertificate(authority, { ...common, commonName: "user", organization: "group", names });
  const issued = new X509Certificate(cert);
  expect(issued).toMatchObject({ ca: false, subject: "O=group\nCN=user", subjectAltName, keyUsage: [usage] });
  expect([issued.checkIssued(ca), issued.verify(ca.publicKey)]).toEqual([true, true]);
  expect(issued.serialNumber).not.toBe(ca.serialNumber);
});

it("signs a request with its subject and names", () => {
  const pem = createSigningRequest(authority.key, { commonName: "node", names: ["a.invalid"] });
  const request = forge.pki.certificationRequestFromPem(pem);
  expect([request.verify(), request.subject.getField("CN").value]).toEqual([true, "node"]);
  expect(request.getAttribute({ name: "extensionRequest" })).toMatchObject({
    extensions: [{ altNames: [{ value: "a.invalid" }] }],
  });
});
