import { expect, it } from "vitest";
import { parse } from "yaml";
import { checkAddress, formatKubeconfig, listWarnings } from "./endpoint.ts";

const tls = { rejectUnauthorized: true, ca: Buffer.from("CA"), cert: "admin's cert", key: "admin's key" };

it("writes the CA and the token, and none of the caller's credentials", () => {
  expect(parse(formatKubeconfig({ server: "https://a", tls: { ...tls, servername: "b" } }, "t"))).toEqual({
    apiVersion: "v1",
    kind: "Config",
    clusters: [
      {
        name: "nodeyard",
        cluster: { server: "https://a", "tls-server-name": "b", "certificate-authority-data": "Q0E=" },
      },
    ],
    users: [{ name: "nodeyard", user: { token: "t" } }],
    contexts: [{ name: "nodeyard", context: { cluster: "nodeyard", user: "nodeyard" } }],
    "current-context": "nodeyard",
  });
});

it.each([
  ["trusts the system's CAs", { rejectUnauthorized: true }, {}],
  ["skips verification", { ...tls, rejectUnauthorized: false }, { "insecure-skip-tls-verify": true }],
])("%s if the caller does", (_, callerTls, trust) => {
  const { clusters } = parse(formatKubeconfig({ server: "https://a", tls: callerTls }, "t"));
  expect(clusters[0].cluster).toEqual({ server: "https://a", ...trust });
});

it.each([
  ["https://api.example:6443", true, []],
  ["https://127.0.0.1:6443", true, ["Pass --address"]],
  ["https://rancher.example/k8s/clusters/c-1", true, ["Rancher's proxy"]],
  ["https://localhost", false, ["Pass --address", "does not check the server's certificate"]],
])("%s, verified: %j, gets the warnings %j", (server, rejectUnauthorized, warnings) => {
  expect(listWarnings({ server, tls: { rejectUnauthorized } })).toEqual(
    warnings.map((text) => expect.stringContaining(text)),
  );
});

it.each(["https://a", "https://[2001:db8::1]:6443", "https://a/prefix"])("accepts the address %s", (address) => {
  expect(() => checkAddress(address)).not.toThrow();
});

it.each(["a:6443", "http://a", "https://", "https://a b", "https://a:port"])("refuses the address %s", (address) => {
  expect(() => checkAddress(address)).toThrow("Write https://HOST:PORT");
});
