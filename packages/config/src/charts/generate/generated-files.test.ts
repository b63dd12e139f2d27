import { appendFileSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, it, onTestFinished } from "vitest";
import { findStaleFiles, generate } from "./generated-files.ts";

it("finds generated files that are edited, missing or left over, and fixes them", () => {
  const root = mkdtempSync(join(tmpdir(), "generated-"));
  onTestFinished(() => rmSync(root, { recursive: true }));
  const [edited, missing, extra] = ["docs/a.md", "docs/b.md", "charts/vm-provider/crds/old.yaml"] as const;
  const wanted = new Map([edited, missing, "charts/vm-provider/crds/new.yaml"].map((path) => [path, "text"]));
  generate(root, wanted);
  appendFileSync(join(root, edited), " ");
  rmSync(join(root, missing));
  writeFileSync(join(root, extra), "");

  expect(findStaleFiles(root, wanted)).toEqual([edited, missing, extra]);
  generate(root, wanted);
  expect([findStaleFiles(root, wanted), readFileSync(join(root, edited), "utf8")]).toEqual([[], "text"]);
});
