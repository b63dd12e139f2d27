import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { Client } from "@nodeyard/kube";
import type { Secret } from "@nodeyard/types";
import { expect, it, onTestFinished } from "vitest";
import { fromCertificateFiles, fromCertificateSecret } from "./certificate-source.ts";

it("stores a new certificate in its Secret, and then serves it without another write", async () => {
  const created: Secret[] = [];
  const client = {
    get: async () => created[0],
    async create(_: unknown, { metadata, stringData = {} }: Secret) {
      created.push({
        metadata,
        data: Object.fromEntries(Object.entries(stringData).map(([key, text]) => [key, btoa(text)])),
      });
    },
  };
  const policy = { names: ["a.invalid"], lifetimeMs: 1e10 };
  const source = fromCertificateSecret(client as unknown as Client, { namespace: "team", name: "tls" }, policy);
  const first = await source.load();
  expect(await source.load()).toEqual(first);
  expect(created.map(({ data }) => Object.keys(data!))).toEqual([["ca.crt", "ca.key", "tls.crt", "tls.key"]]);
  expect(first.caBundle).toBe(atob(created[0]!.data!["ca.crt"]!));
});

it.each([undefined, "", "not PEM"])("names the flags when a file holds %j", async (text) => {
  const directory = mkdtempSync(join(tmpdir(), "certificate-"));
  onTestFinished(() => rmSync(directory, { recursive: true }));
  const file = join(directory, "tls.pem");
  if (text !== undefined) writeFileSync(file, text);
  await expect(fromCertificateFiles({ cert: file, key: file }).load()).rejects.toThrow("Point --tls-cert-file");
});
