// Builds what `npm pack` puts into @nodeyard/provider. The packages that it imports are not published, so it holds them.
import { execFileSync } from "node:child_process";
import { copyFileSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join, relative, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { bundleLibrary } from "./bundle.js";

process.chdir(fileURLToPath(new URL("../packages/provider", import.meta.url)));
rmSync("dist", { recursive: true, force: true });
await bundleLibrary([resolve("src/index.ts"), resolve("src/conformance.ts")], resolve("dist"));
copyFileSync("../../LICENSE", "dist/LICENSE");
execFileSync("../../node_modules/.bin/tsc", ["--project", "tsconfig.package.json"], { stdio: ["ignore", 2, 2] });

const TYPES = "dist/types";
for (const path of readdirSync(TYPES, { recursive: true, encoding: "utf8" }).filter((each) => each.endsWith(".ts"))) {
  const file = join(TYPES, path);
  const text = readFileSync(file, "utf8").replaceAll(/(?<=")@nodeyard\/[^"]+/g, (name) => {
    const source = relative("..", fileURLToPath(import.meta.resolve(name)));
    return relative(dirname(file), join(TYPES, source));
  });
  writeFileSync(file, text);
}
