import type { GitSource } from "@nodeyard/types";
import { describe, expect, it } from "vitest";
import { readGitCredentials } from "./git-credentials.ts";

const KEY = "-----BEGIN OPENSSH PRIVATE KEY-----";
const SECRETS: Record<string, Record<string, string>> = {
  basic: { username: "robot\n", password: "p@ss: wörd\r\n" },
  token: { token: "t0ken" },
  pair: { both: "robot:a:b", empty: "" },
  ssh: { "ssh-privatekey": KEY, known_hosts: "git.example key\n" },
  "ssh-only": { "ssh-privatekey": KEY },
};

function read(source: Partial<GitSource>) {
  return readGitCredentials({ repository: "https://git.example/nodes.git", ...source }, (name) => {
    const data = Object.entries(SECRETS[name]!).map(([key, text]) => [key, Buffer.from(text).toString("base64")]);
    return Promise.resolve({ metadata: { name }, data: Object.fromEntries(data) });
  });
}
const ref = (secretName: string, key?: string) => ({ secretName, key });

describe("a repository's login", () => {
  it.each([
    ["the usual keys", { username: ref("basic"), password: ref("basic") }, "robot", "p@ss: wörd"],
    ["two Secrets", { username: ref("basic", "username"), password: ref("pair", "both") }, "robot", "robot:a:b"],
    ["a token alone", { password: ref("token") }, "git", "t0ken"],
    ["a token as the name", { username: ref("token", "token") }, "t0ken", ""],
    ["the name in its URL", { repository: "https://a%40b@git.example/x", password: ref("token") }, "a@b", "t0ken"],
    ["credentials with the usual keys", { credentials: ref("basic") }, "robot", "p@ss: wörd"],
    ["credentials with a token", { credentials: ref("token") }, "git", "t0ken"],
    ["credentials with user:password", { credentials: ref("pair", "both") }, "robot", "a:b"],
  ])("comes from %s", async (_, source, username, password) => {
    expect(await read(source)).toEqual({
      login: { username, password },
      secrets: expect.arrayContaining([password || username, `${username}:${password}`]),
    });
  });

  it("is an SSH key together with the server's key", async () => {
    expect((await read({ credentials: ref("ssh") })).login).toEqual({ privateKey: KEY, knownHosts: "git.example key" });
  });

  it.each([
    [{ credentials: ref("ssh-only") }, "The Secret ssh-only has an SSH key, and no key known_hosts."],
    [{ credentials: ref("pair") }, "The Secret pair has no key password or token."],
    [{ password: ref("basic", "pat") }, "The Secret basic has no key pat. Add it, or fix git.password.key."],
    [{ password: ref("pair", "empty") }, "The Secret pair has no key empty."],
    [{ username: ref("token") }, "The Secret token has no key username. Add it, or fix git.username.key."],
    [{ username: ref("pair", "both") }, "git.username holds a colon"],
    [{ repository: "git@git.example:nodes.git", password: ref("token") }, "need an https:// repository"],
    [{ repository: "ssh://git.example/nodes.git", password: ref("token") }, "need an https:// repository"],
  ])("is refused for %j", async (source, message) => {
    await expect(read(source)).rejects.toThrow(message);
  });
});
