// Layers are not compressed, because a machine then unpacks them several times faster.
import { createHash } from "node:crypto";
import { createReadStream } from "node:fs";
import { copyFile, mkdir, readFile, stat, symlink, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { pipeline } from "node:stream/promises";
import { ensureCached } from "../tools/cache.ts";
import { run } from "../tools/run.ts";

/** A tar file in the tools' cache. */
export interface Layer {
  path: string;
  digest: string;
  size: number;
}

/** All by their path in the image. */
export interface LayerContents {
  /** Files of the computer's. */
  files?: Record<string, string>;
  /** One that starts with #! is executable. */
  texts?: Record<string, string>;
  links?: Record<string, string>;
  /** Anyone may write in these. */
  scratchDirectories?: string[];
}

export function computeSha256(text: string): string {
  return createHash("sha256").update(text).digest("hex");
}

export async function packLayer(contents: LayerContents): Promise<Layer> {
  const { files = {}, texts = {}, links = {}, scratchDirectories = [] } = contents;
  const versions = await Promise.all(Object.values(files).map(async (source) => (await stat(source)).mtimeMs));
  return ensureLayer([contents, versions], async (archive, scratch) => {
    const root = join(scratch, "root");
    const prepare = async (path: string): Promise<string> => {
      await mkdir(dirname(join(root, path)), { recursive: true });
      return join(root, path);
    };
    for (const [path, source] of Object.entries(files)) await copyFile(source, await prepare(path));
    for (const [path, text] of Object.entries(texts))
      await writeFile(await prepare(path), text, { mode: text.startsWith("#!") ? 0o755 : 0o644 });
    for (const [path, target] of Object.entries(links)) await symlink(target, await prepare(path));
    for (const path of scratchDirectories) await run("mkdir", ["--mode=1777", await prepare(path)]);
    await run("tar", ["-C", root, "--owner=0", "--group=0", "--mode=a+rX", "-cf", archive, "."]);
  });
}

/** The files of the machines' Debian that match these shell patterns, with the libraries that they need. */
export function packMachineFiles(machineRoot: string, patterns: string[]): Promise<Layer> {
  const paths = patterns.join(" ");
  // Inside the root, because its links are absolute.
  const script = `tar -chf - $({ ls ${paths}; ldd ${paths} | grep '^\\s' | grep -o '/\\S*'; } | sort -u)`;
  return ensureLayer([machineRoot, script], (archive) =>
    run("sh", ["-c", 'chroot "$1" /bin/sh -c "$2" >"$3"', "sh", machineRoot, script, archive], {
      env: { PATH: "/usr/sbin:/usr/bin:/sbin:/bin" },
    }),
  );
}

async function ensureLayer(
  recipe: unknown,
  pack: (archive: string, scratch: string) => Promise<unknown>,
): Promise<Layer> {
  const name = `layer-${computeSha256(JSON.stringify(recipe)).slice(0, 12)}`;
  const entry = await ensureCached(name, async (directory, scratch) => {
    await pack(join(directory, "layer.tar"), scratch);
    const hash = createHash("sha256");
    await pipeline(createReadStream(join(directory, "layer.tar")), hash);
    await writeFile(join(directory, "digest"), `sha256:${hash.digest("hex")}`);
  });
  const path = join(entry, "layer.tar");
  return { path, digest: await readFile(join(entry, "digest"), "utf8"), size: (await stat(path)).size };
}
