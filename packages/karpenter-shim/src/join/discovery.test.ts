import { expect, it } from "vitest";
import { parseAgentDiscovery, parseKubeadmDiscovery } from "./discovery.ts";

const ROOT = `-----BEGIN CERTIFICATE-----
MIIBNDCB56ADAgECAhQIR/bdg8X7te+2F0rhHmCke1dL9DAFBgMrZXAwDzENMAsG
A1UEAwwEcm9vdDAgFw0yNjEyMzEwMjM0MDVaGA8yMTI2MTIwNzAyMzQwNVowDzEN
MAsGA1UEAwwEcm9vdDAqMAUGAytlcAMhAA5hDB6UASk5mXMiOvVVBl3PVKJ3JQG7
oxyL4Xv/vljho1MwUTAdBgNVHQ4EFgQUArsCmdSuupVOOV4AWIVYLwwbC9cwHwYD
VR0jBBgwFoAUArsCmdSuupVOOV4AWIVYLwwbC9cwDwYDVR0TAQH/BAUwAwEB/zAF
BgMrZXADQQBxSWLD9nD8BMUrhO6VztsPjI89UcLpDq4cRbxHxINRtxxFnKWBdGzm
gsPRXYYHu2hGKyR5WHhP3zyYLtneE04O
-----END CERTIFICATE-----
`;
const INTERMEDIATE = `-----BEGIN CERTIFICATE-----
MIIBPDCB76ADAgECAhQ/Hjwmv8D9uiFPWoC8w7nz+8dx3zAFBgMrZXAwDzENMAsG
A1UEAwwEcm9vdDAgFw0yNjEyMzEwMjM0MDVaGA8yMTI2MTIwNzAyMzQwNVowFzEV
MBMGA1UEAwwMaW50ZXJtZWRpYXRlMCowBQYDK2VwAyEAQLku7L5pnN0T2It56c6p
E0Gkm41Nyqi4aIDY1rmMT3ujUzBRMB0GA1UdDgQWBBTxfy8P+XW2qcCg0jDQfLss
izTbmjAfBgNVHSMEGDAWgBQCuwKZ1K66lU45XgBYhVgvDBsL1zAPBgNVHRMBAf8E
BTADAQH/MAUGAytlcANBAMddwXs/5L2o8ukUcvVibTCANAYzrZVCpiZCNbVie2fE
Fl8nUGlHgfVZMs38VlPW8qGuPLern3oaV4rULpVS6Qo=
-----END CERTIFICATE-----
`;

// The root's SHA-256 hashes, from openssl and sha256sum.
const PUBLIC_KEY_HASH = "b8fb57c16dd27ef29aa82b1f735fe1fe5d4692faa430b3ab49af119e564a15b6";
const PEM_HASH = "e56a65f4546bd8f80397e3075ec4a79416cd5ad72aee6d0294e0d6096854087c";
const DER_HASH = "6568be198f76983ef2627593fbe72aeb64aec4a5fcb92ea060506466a2ea6c38";

function buildClusterInfo(server: string, ca = ROOT) {
  const cluster = { server, "certificate-authority-data": Buffer.from(ca).toString("base64") };
  return { metadata: { name: "cluster-info" }, data: { kubeconfig: JSON.stringify({ clusters: [{ cluster }] }) } };
}

it.each([
  ["https://api.example:6443", "api.example:6443"],
  ["https://api.example", "api.example:443"],
  ["https://[fd00::1]:6443", "[fd00::1]:6443"],
])("joins %s at %s", (server, endpoint) => {
  expect(parseKubeadmDiscovery(buildClusterInfo(server))).toEqual({
    endpoint,
    caHashes: [`sha256:${PUBLIC_KEY_HASH}`],
  });
});

it("prefers the host's endpoint, and pins every CA of a bundle", () => {
  expect(parseKubeadmDiscovery(buildClusterInfo("https://a", ROOT + INTERMEDIATE), "b:1")).toMatchObject({
    endpoint: "b:1",
    caHashes: { length: 2 },
  });
});

it.each([
  [undefined, "does not exist"],
  [buildClusterInfo("https://a$(reboot)"), "has no valid server address"],
  [buildClusterInfo("https://a", ""), "has no CA certificate"],
  [{ metadata: { name: "cluster-info" } }, "holds no valid kubeconfig"],
])("says why a cluster cannot be joined (%#)", (info, cause) => {
  expect(parseKubeadmDiscovery(info)).toMatchObject({ reason: "NotJoinable", message: expect.stringContaining(cause) });
});

const metadata = { name: "any" };
const discoverAgent = (join: { method: string; endpoint?: string }, bundle: string, address: string) =>
  parseAgentDiscovery(
    join,
    { metadata, data: { "ca.crt": bundle } },
    { metadata, addressType: "", endpoints: [{ addresses: [address] }], ports: [{ port: 6443 }] },
  );

it.each([
  [{ method: "k3s" }, "fd00::1", "[fd00::1]:6443"],
  [{ method: "rke2" }, "10.0.0.1", "10.0.0.1:9345"],
  [{ method: "rke2", endpoint: "b:1" }, "", "b:1"],
])("an agent with %j and a server at %j joins %s", (join, address, endpoint) => {
  expect(discoverAgent(join, ROOT, address)).toEqual({ endpoint, caHashes: [PEM_HASH] });
});

it("an agent pins the root of a chain by its DER", () => {
  expect(discoverAgent({ method: "rke2" }, INTERMEDIATE + ROOT, "fd00::1")).toEqual({
    endpoint: "[fd00::1]:9345",
    caHashes: [DER_HASH],
  });
});

it.each([
  ["no CA", "", "10.0.0.1", "has no CA"],
  ["a chain with no root", INTERMEDIATE + INTERMEDIATE, "10.0.0.1", "has no CA"],
  ["a broken certificate", ROOT.replace("MI", "AA"), "10.0.0.1", "has no CA"],
  ["an address that is none", ROOT, "$(reboot)", "Set join.endpoint"],
])("an agent cannot join a cluster with %s", (_, bundle, address, cause) => {
  expect(discoverAgent({ method: "k3s" }, bundle, address)).toEqual({
    reason: "NotJoinable",
    message: expect.stringContaining(cause),
  });
});
