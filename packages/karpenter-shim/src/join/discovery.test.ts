import { createHash, X509Certificate } from "node:crypto";
import { issueAuthority, issueCertificate } from "@nodeyard/service";
import { expect, it } from "vitest";
import { parseAgentDiscovery, parseKubeadmDiscovery } from "./discovery.ts";

const expires = new Date(Date.now() + 60_000);
const authority = await issueAuthority({ commonName: "test", expires });
const { cert } = authority;

function clusterInfo(server: string, ca = cert) {
  const cluster = { server, "certificate-authority-data": Buffer.from(ca).toString("base64") };
  return { metadata: { name: "cluster-info" }, data: { kubeconfig: JSON.stringify({ clusters: [{ cluster }] }) } };
}

it.each([
  ["https://api.example:6443", "api.example:6443"],
  ["https://api.example", "api.example:443"],
  ["https://[fd00::1]:6443", "[fd00::1]:6443"],
])("joins %s at %s", (server, endpoint) => {
  expect(parseKubeadmDiscovery(clusterInfo(server))).toEqual({
    endpoint,
    caHashes: [expect.stringMatching(/^sha256:[0-9a-f]{64}$/)],
  });
});

it("prefers the host's endpoint, and pins every CA of a bundle", () => {
  expect(parseKubeadmDiscovery(clusterInfo("https://a", cert + cert), "b:1")).toMatchObject({
    endpoint: "b:1",
    caHashes: { length: 2 },
  });
});

it.each([
  [undefined, "does not exist"],
  [clusterInfo("https://a$(reboot)"), "has no valid server address"],
  [clusterInfo("https://a", ""), "has no CA certificate"],
  [{ metadata: { name: "cluster-info" } }, "holds no valid kubeconfig"],
])("says why a cluster cannot be joined (%#)", (info, cause) => {
  expect(parseKubeadmDiscovery(info)).toMatchObject({ reason: "NotJoinable", message: expect.stringContaining(cause) });
});

it("finds an agent's server, and hashes a lone CA's text but a chain's root", async () => {
  const sha256 = (content: string | Buffer) => createHash("sha256").update(content).digest("hex");
  const metadata = { name: "any" };
  const servers = { metadata, addressType: "IPv6", endpoints: [{ addresses: ["fd00::1"] }], ports: [{ port: 6443 }] };
  const discovery = (method: string, bundle: string) =>
    parseAgentDiscovery({ method }, { metadata, data: { "ca.crt": bundle } }, servers);
  const below = await issueCertificate(authority, { commonName: "below", names: [], expires });
  expect([discovery("k3s", cert), discovery("rke2", below.cert + cert), discovery("k3s", "")]).toMatchObject([
    { endpoint: "[fd00::1]:6443", caHashes: [sha256(cert)] },
    { endpoint: "[fd00::1]:9345", caHashes: [sha256(new X509Certificate(cert).raw)] },
    { reason: "NotJoinable" },
  ]);
});
