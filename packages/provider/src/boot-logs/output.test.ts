import { generateKeyPairSync } from "node:crypto";
import { gzipSync } from "node:zlib";
import { BOOT_LOG_LIMITS } from "@nodeyard/types";
import { describe, expect, it } from "vitest";
import { BOOT_OUTPUT_LENGTH } from "../back-end.ts";
import { summarizeOutput } from "./output.ts";

const show = (text: string, secrets: string[] = []) => summarizeOutput(text, secrets).output;
const FAILED = "nodeyard: failed at join: InvalidToken: the server refuses it";
const joinFailure = { step: "join", reason: "InvalidToken", message: "the server refuses it" };

describe("the join's progress", () => {
  it.each([
    ["no line", "Booting", {}],
    ["a step", "nodeyard: step install\nnodeyard: step join", { step: "join" }],
    ["a failure", FAILED, { step: "join", joinFailure }],
    [
      "a console's prefix",
      `\u001b[0m[  41.2] cloud-init[93]: ${FAILED}\u001b[K\r\r\nlogin: `,
      { step: "join", joinFailure },
    ],
    ["two failures", `nodeyard: failed at join: Dns: no\n${FAILED}`, { step: "join", joinFailure }],
    ["a step after a failure", `${FAILED}\nnodeyard: step post-join`, { step: "post-join" }],
    ["the end", "nodeyard: step join\nnodeyard: joined", { step: "join", isJoined: true }],
    ["the end after a failure", `${FAILED}\nnodeyard: joined`, { step: "join", joinFailure, isJoined: true }],
    ["a reason that is no word", "nodeyard: failed at join: rm -rf: x", {}],
    ["a failure before the tail", `${FAILED}\n${"noise\n".repeat(5000)}`, { step: "join", joinFailure }],
  ])("is read from output with %s", (_, text, expected) => {
    expect(summarizeOutput(text, [])).toEqual({ ...expected, output: expect.any(String) });
  });

  it("has a message that is short and has no secret, even if a password is a word of the line", () => {
    const line = `nodeyard: failed at join: Proxy: hunter2 via http://me:pw@proxy ${"a ".repeat(900)}`;
    const { message } = summarizeOutput(line, ["hunter2", "nodeyard"]).joinFailure!;
    expect(message).toMatch(/^\[redacted\] via http:\/\/me:\[redacted\]@proxy [a ]{1,600}\.\.\.$/);
  });
});

it.each([
  ["colors and cursor moves", "\u001b[0;32m  OK  \u001b[0m\u001b[2J\u001b(Bup", "  OK  up"],
  ["a title and a clipboard write", "a\u001b]0;title\u0007b\u001b]52;c;eA==\u001b\\c", "abc"],
  ["other control characters", "a\u0000\u0008\u009b\u202eb\tc", "ab\tc"],
  ["carriage returns and empty lines", "10%\r20%\r\r\n\r\nend\r\n", "10%\n20%\nend"],
])("output loses %s", (_, text, expected) => {
  expect(show(text)).toBe(expected);
});

describe("redaction", () => {
  it.each([
    "kubeadm join --token abcdef.s3cret0123456789",
    `token: K10${"ab".repeat(32)}::server:s3cret`,
    `joining with K10${"ab".repeat(32)}::s3cret`,
    "proxy http://me:s3cret@proxy:3128 failed",
    "http://me:a@s3cret@proxy",
    "git clone https://s3cret0123456789abc@git.example/a",
    "+ export DB_PASSWORD=s3cret",
    "+ PASSWORD='two s3cret'",
    "+ export 'API_KEY=two s3cret'",
    String.raw`+ export 'TOKEN=it'\''s s3cret'`,
    '{"client_secret": "a \\" s3cret"}',
    String.raw`msg="{\"password\":\"s3cret\"}"`,
    '{"use_token":false,"password":"s3cret"}',
    '  password = "s3cret"',
    "password: s3cret and more",
    "    client-key-data: s3cret",
    "+ curl -H 'Authorization: Bearer s3cret0123456789'",
    "+ curl -u me:s3cret https://a",
    "+ docker login -u me -p s3cret a.example",
    "+ tailscale up --auth-key s3cret",
    "got eyJhbGciOiJSUzI1NiJ9.s3crets3cret.s3cret",
    "root:$6$s3cret$abcdefghijkl:19000",
    "ghp_s3cret0123456789",
    "[ 6.1] cloud-init[7]: Set the following 'random' passwords\r\n[ 6.2] eth0: up\r\n[ 6.3] cloud-init[7]: root:s3cret\r\nubuntu:s3cret",
    "+ TOKEN=s3cret-from-vault\n+ register s3cret-from-vault",
  ])("knows the secret in %s by its form", (text) => {
    expect(show(text)).toContain("[redacted]");
    expect(show(text)).not.toContain("s3cret");
  });

  it.each([
    FAILED,
    "failed to fetch anonymous token: connection refused",
    "Reached target Basic System.",
    "--tls-private-key=/etc/kubernetes/pki/a.key ssh_pwauth: false PWD=/root bypass=maybe",
    `https://registry.example:5000/pause@sha256:${"ab12".repeat(16)}`,
    "+ docker login --password-stdin a.example",
  ])("leaves %s", (text) => {
    expect(show(text)).toBe(text);
  });

  const { privateKey } = generateKeyPairSync("ec", { namedCurve: "P-256" });
  const key = privateKey.export({ type: "pkcs8", format: "pem" }).toString();
  const lines = key.trim().split("\n");

  it.each([
    ["whole", key],
    ["with a prefix on each line", lines.map((line) => `[ 7.1] cloud-init[9]: ${line}\r`).join("\n")],
    ["in JSON", JSON.stringify(key)],
    ["without its start", lines.slice(2).join("\n")],
    ["without its end", lines.slice(0, 3).join("\n")],
  ])("removes a private key %s", (_, text) => {
    const output = show(`${text}\n${FAILED}`);
    expect(lines.slice(1, -1).filter((line) => output.includes(line.slice(0, 12)))).toEqual([]);
    expect(output).toContain(FAILED);
  });

  it.each([
    ["with a color in it", "it's-\u001b[1mmy-word"],
    ["as set -x quotes it", String.raw`it'\''s-my-word`],
    ["in base64", btoa("robot:it's-my-word")],
    ["gzipped", gzipSync("it's-my-word").toString("base64")],
  ])("removes a secret of the join data %s", (_, text) => {
    expect(show(`a ${text} b`, ["it's-my-word"])).toBe("a [redacted] b");
  });

  it("leaves no half of a secret where a line or the window is cut", () => {
    const secret = "left-half-right-half";
    expect(show(`${"a ".repeat(495)}${secret}`, [secret])).not.toContain("left");
    const padding = "\r".repeat(BOOT_OUTPUT_LENGTH - 14);
    expect(show(`${secret}\n${padding}end`, [secret])).toBe("end");
  });
});

it("keeps the last whole lines that fit, by bytes", () => {
  const output = show(Array.from({ length: 3000 }, (_, line) => `€€€ ${line}`).join("\n"));
  expect(output).toMatch(/^€€€ \d+\n[^]*\n€€€ 2999$/);
  expect(Buffer.byteLength(output)).toBeLessThanOrEqual(BOOT_LOG_LIMITS.bytes);
  expect(Buffer.byteLength(output)).toBeGreaterThan(BOOT_LOG_LIMITS.bytes - 20);
});

// A pattern that backtracks without a bound would run into the test's timeout.
it.each([
  "a",
  " ",
  "\r",
  "\u001b[",
  "://a:",
  "token",
  "'token=",
  'token="',
  "eyJ-",
  "login ",
  "-----BEGIN PRIVATE KEY-----",
])("copes with a megabyte of %j", { timeout: 20_000 }, (part) => {
  const line = part.repeat((BOOT_OUTPUT_LENGTH - 100) / part.length);
  expect(show(`${line}\n`.repeat(16) + "end")).toMatch(/^[^]{0,1100}end$/);
});
