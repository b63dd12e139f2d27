import "reflect-metadata";
import { webcrypto } from "node:crypto";
import type { MachineClaim } from "@nodeyard/types";
import * as x509 from "@peculiar/x509";
import { describe, expect, it } from "vitest";
import { validateServingRequest } from "./serving-request.ts";

/** From Go's x509.CreateCertificateRequest, which the kubelet calls. Both ask for node, 10.0.0.10 and fd00::a. */
const GO_ECDSA = `-----BEGIN CERTIFICATE REQUEST-----
MIIBJjCBzgIBADAyMRUwEwYDVQQKEwxzeXN0ZW06bm9kZXMxGTAXBgNVBAMTEHN5
c3RlbTpub2RlOm5vZGUwWTATBgcqhkjOPQIBBggqhkjOPQMBBwNCAASDq8qxFIlN
kZ6EpE37/Hl2t3bZ3G9wccJDqbRwI86JwGwD1OyzYAaZ/yXl97Y8WBu3TqpIU+OK
def1XronfPEboDowOAYJKoZIhvcNAQkOMSswKTAnBgNVHREEIDAeggRub2RlhwQK
AAAKhxD9AAAAAAAAAAAAAAAAAAAKMAoGCCqGSM49BAMCA0cAMEQCIAII3Ckd9LnW
Xp0ENkkZy4sJUUyqf4vQdrW0l8EbXstDAiB+j+YBjJvkHalOxVSM/HyHBSUhdiWK
1WKKncI5rxhQuA==
-----END CERTIFICATE REQUEST-----
`;
const GO_RSA = `-----BEGIN CERTIFICATE REQUEST-----
MIICsTCCAZkCAQAwMjEVMBMGA1UEChMMc3lzdGVtOm5vZGVzMRkwFwYDVQQDExBz
eXN0ZW06bm9kZTpub2RlMIIBIjANBgkqhkiG9w0BAQEFAAOCAQ8AMIIBCgKCAQEA
2EAw6oZvbgjavKiL4Ud6Fx1/RCdz5u1HZ9lC6bCN77epYlwlFb3KJgwOp33pF0aW
Tx5zL7KYutoP+fiwfj8Cr+3RtfkxTvxMXJvo1T9ZDaKk1brkWjMtjDI/DUzbOlOX
mWV8KrqG4oKnOouxrcjMj/ST6euFJmtq73JYYGPbg44PIkeDakADQjUHaAPVCW1Q
WrOXIll3w5ArBRVDERqcRUd3WcbY4hMnnBGYTJ3F3/bLS19Vyg+/WjNVFMdfwkx+
N4BpA3oihjYyNw7YfBmCS/EBmBoM88EHp+nMLxGGpNviKPtMx7b9N4EislQqJCpB
p60t78OkUD/bDfUqrIxB4wIDAQABoDowOAYJKoZIhvcNAQkOMSswKTAnBgNVHREE
IDAeggRub2RlhwQKAAAKhxD9AAAAAAAAAAAAAAAAAAAKMA0GCSqGSIb3DQEBCwUA
A4IBAQCburc7npSszTxIfkqeQVJQQTlX4vzcNxYpiuUN28NYQmSOsNJMH6nQcvNU
NXVTPrRehomPG3P1mYkEEJWMzkO154xQxF//qOq8b9HsiwC3x1dXCbcBdRi9c3EG
8THMT5sIlbV1cNqZGyO/SuZkQtGcXNDfd9QjyUeEhcWAEAgjgrR6X5Z+YK1w6MtQ
kMVsvJyOCoLTgVcj4mx/qwNcdsSBofQOxoyLCnJ3JCWTHeaTNN6epojE1zeHma2/
GGpRdDQwnu+lqaf9xLMMapb8YgHs5eX65kMZjbSW1Nj5+yrc5UCoS7lu5Rcv4X5s
lpsufPzBA6Kgom6nnKZq8c2uIdVU
-----END CERTIFICATE REQUEST-----
`;

const addresses = [
  { type: "InternalIP", address: "10.0.0.10" },
  { type: "InternalIP", address: "FD00:0:0::A" },
  { type: "InternalDNS", address: "ip-10-0-0-10.Internal.example." },
  { type: "ExternalDNS", address: "vm.example" },
  { type: "ExternalDNS", address: "10.0.0.12" },
  { type: "Hostname", address: "vm" },
  { type: "Hostname", address: "10.0.0.11" },
  // What a guest agent may report.
  { type: "InternalIP", address: "kubernetes.default.svc" },
  { type: "ExternalIP", address: "not:an:address" },
];
const claim = { metadata: { name: "node" }, spec: {}, status: { addresses } } as MachineClaim;
const signingAlgorithm = { name: "ECDSA", namedCurve: "P-256", hash: "SHA-256" };
const keys = await webcrypto.subtle.generateKey(signingAlgorithm, false, ["sign", "verify"]);

function validate(pem: string, overrides: object = {}) {
  const spec = { request: btoa(pem), signerName: "", usages: ["server auth"], groups: ["system:nodes"], ...overrides };
  return validateServingRequest({ metadata: { name: "r" }, spec }, claim);
}

async function sign(parts: Partial<x509.Pkcs10CertificateRequestCreateParams>) {
  const name = "O=system:nodes, CN=system:node:node";
  return (await x509.Pkcs10CertificateRequestGenerator.create({ name, keys, signingAlgorithm, ...parts })).toString();
}

const names = (type: x509.GeneralNameType, ...values: string[]) =>
  new x509.SubjectAlternativeNameExtension([
    { type: "dns", value: "node" },
    ...values.map((value) => ({ type, value })),
  ]);
const own = names("dns");
const foreign = names("dns", "kubernetes");
/** The name `node`, and then one more in hexadecimal DER. */
function withRawName(hex: string) {
  const content = Buffer.from(`82046e6f6465${hex}`, "hex");
  return new x509.Extension("2.5.29.17", false, Buffer.from([0x30, content.length, ...content]));
}

describe("approves", () => {
  it.each([
    ["ECDSA", GO_ECDSA],
    ["RSA", GO_RSA],
    ["CRLF", GO_RSA.replaceAll("\n", "\r\n")],
  ])("a kubelet's request with %s", async (_, pem) => {
    expect(await validate(pem, { usages: ["digital signature", "key encipherment", "server auth"] })).toBeUndefined();
  });

  it.each<[x509.GeneralNameType, string]>([
    ["dns", "ip-10-0-0-10.internal.example"],
    ["dns", "VM.example."],
    ["dns", "vm"],
    ["ip", "10.0.0.10"],
    ["ip", "10.0.0.11"],
    ["ip", "fd00::a"],
  ])("the claim's %s name %s", async (type, value) => {
    expect(await validate(await sign({ extensions: [names(type, value)] }))).toBeUndefined();
  });
});

it.each([
  ["gce://p/z/node", undefined],
  ["gce://p/z/other", "Its subject is not that of the node that sent it."],
])(
  "a request under another name than the claim's, whose native ID is %s, has the problem: %s",
  async (providerID, problem) => {
    const native = { metadata: { name: "m" }, spec: { nativeProviderID: true }, status: { addresses, providerID } };
    const sender = { username: "system:node:node", groups: ["system:nodes"] };
    const spec = { request: btoa(GO_ECDSA), signerName: "", usages: ["server auth"], ...sender };
    expect(await validateServingRequest({ metadata: { name: "r" }, spec }, native as MachineClaim)).toBe(problem);
  },
);

describe("does not approve", () => {
  it.each([
    [{ groups: ["system:authenticated"] }, "does not come from a node"],
    [{ groups: undefined }, "does not come from a node"],
    [{ usages: ["server auth", "client auth"] }, "more than a server needs"],
    [{ usages: ["digital signature"] }, "more than a server needs"],
  ])("a request with %j", async (spec, message) => {
    expect(await validate(GO_ECDSA, spec)).toContain(message);
  });

  it.each([
    "O=system:nodes, CN=system:node:other",
    "O=system:masters, CN=system:node:node",
    "CN=system:node:node",
    "O=system:nodes, O=system:masters, CN=system:node:node",
    "O=system:nodes+O=system:masters, CN=system:node:node",
    "O=system:nodes, CN=system:node:node, CN=system:node:node",
    "O=system:nodes, OU=x, CN=system:node:node",
  ])("the subject %s", async (name) => {
    expect(await validate(await sign({ name, extensions: [own] }))).toContain("Its subject");
  });

  it.each(["other", "*.example", "a.vm.example", "node.example", "kubernetes.default.svc", "node\0.example"])(
    "the DNS name %j",
    async (name) => {
      expect(await validate(await sign({ extensions: [names("dns", name)] }))).toContain("It has a DNS name");
    },
  );

  it.each(["10.0.0.1", "10.0.0.12", "fd00::b"])("the address %s", async (address) => {
    expect(await validate(await sign({ extensions: [names("ip", address)] }))).toContain(`does not know ${address} `);
  });

  const extensionRequest = (...lists: x509.Extension[][]) =>
    new x509.Attribute(
      "1.2.840.113549.1.9.14",
      lists.flatMap((list) => new x509.ExtensionsAttribute(list).values),
    );

  it.each<[string, Partial<x509.Pkcs10CertificateRequestCreateParams>]>([
    ["no extension", {}],
    ["an email address", { extensions: [names("email", "a@example.org")] }],
    ["a URI", { extensions: [names("url", "spiffe://cluster/admin")] }],
    ["a directory name", { extensions: [names("dn", "CN=admin")] }],
    ["an otherName that the library drops", { extensions: [withRawName("a00906022a03a0030c0178")] }],
    ["a CA's extension", { extensions: [own, new x509.BasicConstraintsExtension(true)] }],
    ["an unknown extension first", { extensions: [new x509.Extension("1.2.3", false, Buffer.from([5, 0])), own] }],
    ["a second list of names", { extensions: [own, foreign] }],
    ["a second extension request", { attributes: [extensionRequest([own]), extensionRequest([foreign])] }],
    ["a second value in its extension request", { attributes: [extensionRequest([own], [foreign])] }],
    ["a challenge password", { extensions: [own], attributes: [new x509.ChallengePasswordAttribute("x")] }],
  ])("a request with %s", async (_, parts) => {
    expect(await validate(await sign(parts))).toBe("It must ask for DNS names or IP addresses, and for nothing else.");
  });

  it.each([
    ["no bytes", "8700"],
    ["a mask", "87080a00000aff000000"],
    ["five bytes", "87050a00000a00"],
  ])("an address with %s", async (_, hex) => {
    expect(await validate(await sign({ extensions: [withRawName(hex)] }))).toEqual(expect.any(String));
  });

  it.each([
    ["no text", ""],
    ["no request in it", "-----BEGIN CERTIFICATE REQUEST-----\nMAA=\n-----END CERTIFICATE REQUEST-----\n"],
    ["a missing line", GO_RSA.replace(/\n2EAw.*/, "")],
    ["two requests", GO_ECDSA + GO_RSA],
    ["a changed ECDSA signature", GO_ECDSA.replace("1WKKncI5", "1WKKncI6")],
    ["a changed RSA signature", GO_RSA.replace("lpsufPzB", "lpsufPzC")],
  ])("a PEM file with %s", async (_, pem) => {
    expect(await validate(pem)).toBe("It cannot be read, or its signature is invalid.");
  });
});
