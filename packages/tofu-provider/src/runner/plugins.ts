import { randomUUID } from "node:crypto";
import { mkdir, readFile, rename, writeFile } from "node:fs/promises";
import { join } from "node:path";
import type { Stack } from "../stacks/record.ts";

export interface Plugins {
  env: NodeJS.ProcessEnv;
  cacheLockFile(): Promise<string | undefined>;
}

/**
 * OpenTofu trusts its cache only for plugins whose checksums a lock file has, and else downloads them again. So a module
 * that brings no lock file gets that of its first run. A run without one keeps out of the cache, because it would replace
 * plugins that other runs are using.
 */
export async function preparePlugins(
  { journal, subject }: Stack,
  { cacheDirectory, pluginMirror }: { cacheDirectory: string; pluginMirror?: string },
  cwd: string,
): Promise<Plugins> {
  const [plugins, locks] = [join(cacheDirectory, "plugins"), join(cacheDirectory, "locks")];
  for (const directory of [plugins, locks]) await mkdir(directory, { recursive: true });
  const [own, cached, settings] = [
    join(cwd, ".terraform.lock.hcl"),
    join(locks, subject.revision),
    join(cwd, "nodeyard.tfrc"),
  ];
  const read = (path: string): Promise<string | undefined> => readFile(path, "utf8").catch(() => undefined);
  const given = journal?.lockFile ?? (await read(own)) ?? (await read(cached));
  if (given) await writeFile(own, given);
  if (pluginMirror) await writeFile(settings, buildMirrorConfig(pluginMirror));

  return {
    env: { ...(given && { TF_PLUGIN_CACHE_DIR: plugins }), ...(pluginMirror && { TF_CLI_CONFIG_FILE: settings }) },
    async cacheLockFile() {
      const text = await read(own);
      if (!text || text === given) return text;
      // Other runs may be reading it.
      const temporary = `${cached}.${randomUUID()}`;
      await writeFile(temporary, text);
      await rename(temporary, cached);
      return text;
    },
  };
}

function buildMirrorConfig(mirror: string): string {
  const method = mirror.startsWith("/")
    ? `filesystem_mirror {\npath = ${JSON.stringify(mirror)}`
    : `network_mirror {\nurl = ${JSON.stringify(mirror.replace(/\/*$/, "/"))}`;
  return `provider_installation {\n${method}\n}\n}\n`;
}
