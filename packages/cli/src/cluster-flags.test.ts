import { describe, expect, it } from "vitest";
import {
  buildImpersonationHeaders,
  type ClusterFlags,
  overrideCluster,
  parseCredentialFlags,
  parseRequestTimeout,
} from "./cluster-flags.ts";

describe("overrideCluster", () => {
  const cluster = { server: "https://a", "certificate-authority-data": "Q0E=" };

  it.each<[ClusterFlags, object]>([
    [{}, cluster],
    [{ server: "https://b" }, { ...cluster, server: "https://b" }],
    [{ "tls-server-name": "b" }, { ...cluster, "tls-server-name": "b" }],
    [{ "insecure-skip-tls-verify": true }, { ...cluster, "insecure-skip-tls-verify": true }],
    [
      { "certificate-authority": "ca.pem" },
      { server: "https://a", "certificate-authority": `${process.cwd()}/ca.pem` },
    ],
  ])("applies %j", (flags, expected) => {
    expect(overrideCluster(cluster, flags)).toEqual(expected);
  });

  it("turns verification back on only when it is given a CA", () => {
    const insecure = { "insecure-skip-tls-verify": true };
    expect(overrideCluster(insecure, {})).toEqual(insecure);
    expect(overrideCluster(insecure, { "certificate-authority": "/ca" })).toEqual({ "certificate-authority": "/ca" });
  });
});

describe("parseCredentialFlags", () => {
  it.each<[ClusterFlags, object | undefined]>([
    [{}, undefined],
    [{ token: "t" }, { token: "t" }],
    [
      { "client-certificate": "/c", "client-key": "k", token: "t" },
      { "client-certificate": "/c", "client-key": `${process.cwd()}/k`, token: "t" },
    ],
  ])("reads %j", (flags, user) => {
    expect(parseCredentialFlags(flags)).toEqual(user);
  });

  it.each(["client-certificate", "client-key"])("refuses --%s alone", (flag) => {
    expect(() => parseCredentialFlags({ [flag]: "file" })).toThrow("Pass both");
  });
});

describe("buildImpersonationHeaders", () => {
  const stored = { as: "ann", "as-groups": ["dev"] };

  it.each<[Record<string, unknown>, ClusterFlags, string, string[]]>([
    [{}, { as: "bob" }, "bob", []],
    [{}, { as: "bob", "as-group": ["a", "b"] }, "bob", ["a", "b"]],
    [stored, {}, "ann", ["dev"]],
    [stored, { as: "bob" }, "bob", []],
    [stored, { "as-group": ["ops"] }, "ann", ["ops"]],
  ])("the user %j with %j acts as %s in %j", (user, flags, name, groups) => {
    expect(buildImpersonationHeaders(user, flags)).toEqual({ "Impersonate-User": name, "Impersonate-Group": groups });
  });

  it("sets none by default, and refuses a group without a user", () => {
    expect(buildImpersonationHeaders({}, {})).toEqual({});
    expect(() => buildImpersonationHeaders({}, { "as-group": ["a"] })).toThrow("Add --as USER");
  });
});

describe("parseRequestTimeout", () => {
  it.each([
    [undefined, undefined],
    ["0", undefined],
    ["0s", undefined],
    ["5", 5000],
    ["1m30s", 90_000],
  ])("reads %j as %j ms", (text, ms) => {
    expect(parseRequestTimeout({ "request-timeout": text })).toBe(ms);
  });

  it.each(["", "soon", "-1"])("refuses %j", (text) => {
    expect(() => parseRequestTimeout({ "request-timeout": text })).toThrow(/^--request-timeout: /);
  });
});
