import { appendFileSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, it, onTestFinished } from "vitest";
import { findStaleFiles, generate } from "./generated-files.ts";

it("finds generated files that are edited, missing or left over, and mends them", () => {
  const root = mkdtempSync(join(tmpdir(), "generated-"));
  onTestFinished(() => rmSync(root, { recursive: true }));
  generate(root);
  const [edited, missing, extra] = [
    "node-syncer/values.schema.json",
    "vm-provider/values.schema.json",
    "vm-provider/crds/old.yaml",
  ].map((path) => `charts/${path}`);
  appendFileSync(join(root, edited!), " ");
  rmSync(join(root, missing!));
  writeFileSync(join(root, extra!), "");

  expect(findStaleFiles(root)).toEqual([edited, missing, extra]);
  generate(root);
  expect(findStaleFiles(root)).toEqual([]);
});
