import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, describe, expect, it } from "vitest";
import {
  fromKubeconfigFile,
  fromKubeconfigText,
  fromServiceAccount,
  isLoopback,
  KubeconfigError,
  replaceLoopback,
} from "./credentials.ts";

const directory = mkdtempSync(join(tmpdir(), "credentials-"));
afterAll(() => rmSync(directory, { recursive: true }));
const write = (name: string, text: string) => writeFileSync(join(directory, name), text);

const buildKubeconfig = (cluster: object = {}, user: object = { token: "t" }, context = "c") =>
  JSON.stringify({
    clusters: [{ name: "c", cluster: { server: "https://api.invalid:6443/", ...cluster } }],
    users: [{ name: "u", user }],
    contexts: [{ name: "c", context: { cluster: "c", user: "u" } }],
    "current-context": context,
  });

describe("a kubeconfig", () => {
  it.each([
    [{}, { server: "https://api.invalid:6443", tls: { rejectUnauthorized: true } }],
    [{ "insecure-skip-tls-verify": true }, { tls: { rejectUnauthorized: false } }],
    [{ "tls-server-name": "kubernetes" }, { tls: { servername: "kubernetes" } }],
    [{ "certificate-authority-data": btoa("CA") }, { tls: { ca: Buffer.from("CA") } }],
    [{ "proxy-url": "http://proxy.invalid" }, { proxyUrl: "http://proxy.invalid" }],
  ])("takes the cluster %j", async (cluster, expected) => {
    expect(await fromKubeconfigText(buildKubeconfig(cluster))()).toMatchObject(expected);
  });

  it.each([
    [{ token: "t" }, "Bearer t"],
    [{ username: "a", password: "b" }, "Basic YTpi"],
  ])("takes the user %j", async (user, header) => {
    expect((await fromKubeconfigText(buildKubeconfig({}, user))()).headers.Authorization).toBe(header);
  });

  it.each([
    [
      "must be an https:// address",
      buildKubeconfig({ server: "http://api.invalid", "insecure-skip-tls-verify": true }),
    ],
    ["is SOCKS", buildKubeconfig({ "proxy-url": "socks5://proxy.invalid" })],
    ["no current context", buildKubeconfig({}, {}, "other")],
  ])("is refused with %j", async (message, text) => {
    await expect(fromKubeconfigText(text)()).rejects.toThrow(message);
  });

  it("is not quoted when it is invalid YAML", () => {
    expect(() => fromKubeconfigText('users: [{user: {token: "s3cret')).toThrow(/^line 1 is not valid YAML$/);
  });

  it.each([
    [{}, { exec: {} }, "runs a plugin"],
    [{}, { "auth-provider": {} }, "runs a plugin"],
    [{}, { tokenFile: "absent" }, "names a file"],
    [{}, { "token-file": "absent" }, "names a file"],
    [{}, { "client-certificate": "absent" }, "names a file"],
    [{}, { "client-key": "absent" }, "names a file"],
    [{ "certificate-authority": "absent" }, {}, "names a file"],
  ])("from a Secret is refused with %j and %j", (cluster, user, message) => {
    expect(() => fromKubeconfigText(buildKubeconfig(cluster, user), { isSelfContained: true })).toThrow(message);
  });

  it("is read again on each call, as is a token file relative to it", async () => {
    const source = fromKubeconfigFile(join(directory, "kubeconfig"));
    await expect(source()).rejects.toBeInstanceOf(KubeconfigError);
    write("kubeconfig", buildKubeconfig({}, { tokenFile: "user-token" }));
    for (const token of ["old", "new"]) {
      write("user-token", `${token}\n`);
      expect((await source()).headers).toEqual({ Authorization: `Bearer ${token}` });
    }
    write("kubeconfig", buildKubeconfig());
    expect((await source()).headers).toEqual({ Authorization: "Bearer t" });
  });
});

describe("a ServiceAccount", () => {
  it.each([
    [{ KUBERNETES_SERVICE_HOST: "192.0.2.1" }, "https://192.0.2.1:443"],
    [{ KUBERNETES_SERVICE_HOST: "2001:db8::1", KUBERNETES_SERVICE_PORT: "6443" }, "https://[2001:db8::1]:6443"],
  ])("finds its server in %j", async (environment, server) => {
    write("ca.crt", "CA");
    write("token", "t");
    expect(await fromServiceAccount(directory, environment)()).toMatchObject({
      server,
      headers: { Authorization: "Bearer t" },
    });
  });

  it("names the flag to pass outside a pod", async () => {
    await expect(fromServiceAccount(directory, {})()).rejects.toThrow("Pass --kubeconfig FILE.");
  });
});

describe("a loopback address", () => {
  it.each([
    ["localhost:8443", true],
    ["127.0.0.2", true],
    ["[::1]:443", true],
    ["localhost.invalid", false],
    ["127.0.0.1.invalid", false],
  ])("is %s: %s", (host, expected) => expect(isLoopback(`https://${host}`)).toBe(expected));

  it.each([
    ["https://localhost", "https://tenant.invalid", ["https://tenant.invalid", "localhost"]],
    ["https://localhost", undefined, ["https://localhost", undefined]],
    ["https://api.invalid", "https://tenant.invalid", ["https://api.invalid", undefined]],
  ])("in %s, given the service %s, becomes %j", async (server, service, expected) => {
    const identity = await replaceLoopback(fromKubeconfigText(buildKubeconfig({ server })), service)();
    expect([identity.server, identity.tls.servername]).toEqual(expected);
  });
});
