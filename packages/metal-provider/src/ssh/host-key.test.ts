import { expect, it } from "vitest";
import { parseHostKey } from "./host-key.ts";

const KEY = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA";
/** As `ssh-keygen -l` prints it. */
const fingerprint = "SHA256:kmYcvdi2GkPeWxB6XLjrZB8JHsy2Hm8luHMFp9GMvqk";

it.each([
  ["a .pub file", `${KEY} root@host\n`, { fingerprint, type: "ssh-ed25519" }],
  ["ssh-keyscan", `# 192.0.2.1:22 SSH-2.0\n192.0.2.1 ${KEY}`, { fingerprint, type: "ssh-ed25519" }],
  ["ssh-keygen -l", `256 ${fingerprint} root@host (ED25519)`, { fingerprint }],
  ["a truncated fingerprint", fingerprint.slice(0, -1), undefined],
  ["an unsupported type", KEY.replace("ed25519", "dss"), undefined],
  ["other text", "yes", undefined],
])("parses a host key from %s", (_, text, expected) => {
  expect(parseHostKey(text)).toEqual(expected);
});
