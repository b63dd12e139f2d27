import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, it } from "vitest";
import { buildStack } from "../test-fixtures.ts";
import { preparePlugins } from "./plugins.ts";

it("gives a module the shared cache only once its first run has written a lock file", async ({ onTestFinished }) => {
  const cacheDirectory = mkdtempSync(join(tmpdir(), "plugins-"));
  onTestFinished(() => rmSync(cacheDirectory, { recursive: true }));
  const createFolder = () => mkdtempSync(join(cacheDirectory, "module-"));
  const folder = createFolder();
  const first = await preparePlugins(buildStack(), { cacheDirectory }, folder);
  writeFileSync(join(folder, ".terraform.lock.hcl"), "checksums");
  await first.cacheLockFile();
  const second = await preparePlugins(buildStack(), { cacheDirectory }, createFolder());
  expect([first.env, second.env]).toEqual([{}, { TF_PLUGIN_CACHE_DIR: join(cacheDirectory, "plugins") }]);
});
