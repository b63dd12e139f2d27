import { mkdtempSync, readFileSync, rmSync, statSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createSecureContext } from "node:tls";
import { expect, it, onTestFinished } from "vitest";
import { DAY_MS, issueAuthority } from "./certificates.ts";
import { syncFiles } from "./files.ts";

it("writes only what is missing, differs or is due", async () => {
  const root = mkdtempSync(join(tmpdir(), "files-"));
  onTestFinished(() => rmSync(root, { recursive: true }));
  const files = { "a/text": "one", "b/client.pem": { authority: await issueAuthority("ca"), commonName: "b" } };

  expect(await syncFiles(root, files)).toEqual(["a/text", "b/client.pem"]);
  expect(await syncFiles(root, files)).toEqual([]);
  expect(await syncFiles(root, { ...files, "a/text": "two" })).toEqual(["a/text"]);
  expect(await syncFiles(root, { ...files, "a/text": "two" }, Date.now() + 400 * DAY_MS)).toEqual(["b/client.pem"]);

  const pem = readFileSync(join(root, "b/client.pem"));
  expect(() => createSecureContext({ cert: pem, key: pem })).not.toThrow();
  expect(statSync(join(root, "b/client.pem")).mode & 0o777).toBe(0o600);
});
