import { X509Certificate } from "node:crypto";
import { expect, it } from "vitest";
import { chooseServerName } from "./server-name.ts";

/** Self-signed, and keyed by their alternative names. */
const CERTIFICATES = {
  "*.nodes.vcluster.com team-a team-a.team-a localhost 127.0.0.1 10.96.0.9": `-----BEGIN CERTIFICATE-----
MIIBMzCB5qADAgECAgEBMAUGAytlcDAZMRcwFQYDVQQDDA5rdWJlLWFwaXNlcnZl
cjAgFw0yNjEyMzEwMjMyMTJaGA8yMTI2MTIwNzAyMzIxMlowGTEXMBUGA1UEAwwO
a3ViZS1hcGlzZXJ2ZXIwKjAFBgMrZXADIQBEDakgtCmxgFpf1YKIWXy8+cu8ptG3
J4OtliGK6rhIo6NRME8wTQYDVR0RBEYwRIIUKi5ub2Rlcy52Y2x1c3Rlci5jb22C
BnRlYW0tYYINdGVhbS1hLnRlYW0tYYIJbG9jYWxob3N0hwR/AAABhwQKYAAJMAUG
AytlcANBAAGLYWYP69z6aO1WWSlw4JbDinQSdK+QerJP34CQc+dq1aKWKyk/WAJi
hqCG3kv4xYaC9+wQo0dLPu4WUXKqMQ4=
-----END CERTIFICATE-----`,
  "api.example kubernetes": `-----BEGIN CERTIFICATE-----
MIIBCDCBu6ADAgECAgEBMAUGAytlcDAZMRcwFQYDVQQDDA5rdWJlLWFwaXNlcnZl
cjAgFw0yNjEyMzEwMjMyMTJaGA8yMTI2MTIwNzAyMzIxMlowGTEXMBUGA1UEAwwO
a3ViZS1hcGlzZXJ2ZXIwKjAFBgMrZXADIQDPswk/9t7pt0+P8Si24WAyULvArQfZ
Yn9F+DI4e1SJQqMmMCQwIgYDVR0RBBswGYILYXBpLmV4YW1wbGWCCmt1YmVybmV0
ZXMwBQYDK2VwA0EAVbPVl5uzmgPHd/OCdJYms/SW/I7WzTZC29Nt3kbi+pfwd1kc
73QSOv4znrHnafVdQRijrrpHaPG8Tt9tLJUqBA==
-----END CERTIFICATE-----`,
  "*.example kubernetes 192.0.2.1": `-----BEGIN CERTIFICATE-----
MIIBDDCBv6ADAgECAgEBMAUGAytlcDAZMRcwFQYDVQQDDA5rdWJlLWFwaXNlcnZl
cjAgFw0yNjEyMzEwMjMyMTJaGA8yMTI2MTIwNzAyMzIxMlowGTEXMBUGA1UEAwwO
a3ViZS1hcGlzZXJ2ZXIwKjAFBgMrZXADIQD2ba5SE2Oa819ocKt7Zx5s88KDSpIC
DGga5McjeEvNgKMqMCgwJgYDVR0RBB8wHYIJKi5leGFtcGxlggprdWJlcm5ldGVz
hwTAAAIBMAUGAytlcANBAF63VKqLH6Hb4bFtUfxo/Fkr4qZYv8bAExJHa544LdFM
qLTGsBUI75yCqSa5O4xtTim9MZfbAvU8lVV/keUUrgQ=
-----END CERTIFICATE-----`,
  "192.0.2.1": `-----BEGIN CERTIFICATE-----
MIH1MIGooAMCAQICAQEwBQYDK2VwMBkxFzAVBgNVBAMMDmt1YmUtYXBpc2VydmVy
MCAXDTI2MTIzMTAyMzIxMloYDzIxMjYxMjA3MDIzMjEyWjAZMRcwFQYDVQQDDA5r
dWJlLWFwaXNlcnZlcjAqMAUGAytlcAMhAPEQd10MXRpT0fFV3Oki7HiVViS8f190
FSn+2dusy9PIoxMwETAPBgNVHREECDAGhwTAAAIBMAUGAytlcANBAAyd/KkiXIu4
BINILo0ed5K/gytguCO4LqCzDYMRzH7daTuQ1bdUXmT2cbdfiSMTjV0HoOEnSXE+
7MVu2U2luA8=
-----END CERTIFICATE-----`,
};
const VCLUSTER = "*.nodes.vcluster.com team-a team-a.team-a localhost 127.0.0.1 10.96.0.9";

it.each([
  [VCLUSTER, "localhost", "team-a.team-a.svc", "localhost"],
  [VCLUSTER, "127.0.0.1", "team-a.team-a.svc", "localhost"],
  [VCLUSTER, "localhost", "team-a.team-a", undefined],
  [VCLUSTER, "localhost", "10.96.0.9", undefined],
  ["api.example kubernetes", "api.example", "192.0.2.1", "api.example"],
  ["*.example kubernetes 192.0.2.1", "192.0.2.1", "192.0.2.2", "kubernetes"],
  ["192.0.2.1", "192.0.2.1", "api.example", "192.0.2.1"],
] as const)("a server with the names %s, reached at %s, is checked at %s as %s", (names, known, wanted, name) => {
  expect(chooseServerName(new X509Certificate(CERTIFICATES[names]), { known, wanted })).toBe(name);
});
