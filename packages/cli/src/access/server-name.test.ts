import { X509Certificate } from "node:crypto";
import { generateKeys, issueAuthority, issueCertificate } from "@nodeyard/service";
import { expect, it } from "vitest";
import { chooseServerName } from "./server-name.ts";

const request = { commonName: "kube-apiserver", expires: new Date("2100-01-01"), keys: generateKeys() };
const authority = await issueAuthority(request);
const VCLUSTER = ["*.nodes.vcluster.com", "team-a", "team-a.team-a", "localhost", "127.0.0.1", "10.96.0.9"];

it.each([
  [VCLUSTER, "localhost", "team-a.team-a.svc", "localhost"],
  [VCLUSTER, "127.0.0.1", "team-a.team-a.svc", "localhost"],
  [VCLUSTER, "localhost", "team-a.team-a", undefined],
  [VCLUSTER, "localhost", "10.96.0.9", undefined],
  [["api.example", "kubernetes"], "api.example", "192.0.2.1", "api.example"],
  [["*.example", "kubernetes", "192.0.2.1"], "192.0.2.1", "192.0.2.2", "kubernetes"],
  [["192.0.2.1"], "192.0.2.1", "api.example", "192.0.2.1"],
])("a server with %j, reached at %s, is checked at %s as %s", async (names, known, wanted, name) => {
  const { cert } = await issueCertificate(authority, { ...request, names });
  expect(chooseServerName(new X509Certificate(cert), { known, wanted })).toBe(name);
});
