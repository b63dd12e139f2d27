import { existsSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";

/** A path in the clone or the installed package. This code runs from its source and from several bundles, so the root is searched for. */
export function resolveInRepository(...path: string[]): string {
  let directory = dirname(fileURLToPath(import.meta.url));
  while (!existsSync(join(directory, "charts/library/Chart.yaml"))) {
    if (directory === dirname(directory))
      throw new Error("nodeyard's charts cannot be found. Install its whole package.");
    directory = dirname(directory);
  }
  return join(directory, ...path);
}

export function readReleaseVersion(): string {
  return (JSON.parse(readFileSync(resolveInRepository("package.json"), "utf8")) as { version: string }).version;
}
