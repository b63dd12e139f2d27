import { existsSync } from "node:fs";
import { copyFile, mkdir, readdir, symlink, writeFile } from "node:fs/promises";
import { basename, dirname, join } from "node:path";
import { quoteShell } from "@nodeyard/types";
import { ensureCached } from "./cache.ts";
import { obtainNginx, unpackPackages } from "./debian.ts";
import { findProgram, run } from "./run.ts";

export function obtainBuildah(): Promise<string> {
  return ensureCached("buildah", (directory, scratch) =>
    unpackPackages(["buildah"], directory, scratch, { withMissingLibraries: true }),
  );
}

/** A `buildah` that keeps its images in `directory`, has no network, and leaves no mount behind. It needs root. */
export async function createPrivateBuildah(directory: string): Promise<string> {
  const unpacked = await obtainBuildah();
  const libraries = (await readdir(unpacked, { recursive: true })).filter((path) => /\.so\.\d/.test(path));
  const settings = join(directory, ".config/containers");
  await mkdir(settings, { recursive: true });
  await writeFile(join(settings, "policy.json"), JSON.stringify({ default: [{ type: "insecureAcceptAnything" }] }));
  await writeFile(
    join(settings, "containers.conf"),
    `[network]\nnetwork_backend = "cni"\nnetwork_config_dir = ${JSON.stringify(settings)}\n`,
  );
  const program = join(directory, "buildah");
  const libraryPath = [...new Set(libraries.map((path) => join(unpacked, dirname(path))))].join(":");
  const script = `#!/bin/sh
export HOME=${quoteShell(directory)} TMPDIR=${quoteShell(directory)} BUILDAH_ISOLATION=chroot CONTAINERS_CONF=${quoteShell(join(settings, "containers.conf"))}
export LD_LIBRARY_PATH=${quoteShell(libraryPath)}
exec unshare --mount --net ${quoteShell(join(unpacked, "usr/bin/buildah"))} --root "$HOME/store" --runroot "$HOME/run" --storage-driver overlay "$@"
`;
  await writeFile(program, script, { mode: 0o755 });
  return program;
}

export const LAB_STREAM_MODULE = "/usr/lib/ngx_stream_module.so";

/** Stand-ins for the Dockerfile's three base images, made of this computer's programs. The result is its build arguments. */
export async function makeBaseImages(buildah: string, busybox: string): Promise<Record<string, string>> {
  const nginx = await obtainNginx();
  const [git = "", tar = ""] = ["git", "tar"].map((name) => findProgram(name));
  const contents = {
    BASE: { "/usr/local/bin/node": process.execPath },
    NGINX_BASE: { "/usr/sbin/nginx": nginx.program, [LAB_STREAM_MODULE]: nginx.streamModule },
    GIT_BASE: { "/usr/bin/git": git, "/usr/bin/tar": tar },
  };
  const context = join(dirname(buildah), "bases");
  await writeSystemFiles(join(context, "system"), busybox, [process.execPath, nginx.program, git, tar]);
  const stages = ["FROM scratch AS system", "COPY system /", "ENV PATH=/usr/local/bin:/usr/sbin:/usr/bin:/bin"];
  for (const [name, files] of Object.entries(contents)) {
    for (const [path, source] of Object.entries(files)) await put(source, join(context, name, path));
    stages.push(`FROM system AS ${name.toLowerCase()}`, `COPY ${name} /`);
  }
  await writeFile(join(context, "Dockerfile"), stages.join("\n"));
  const images = Object.keys(contents).map((name) => [name, `lab.invalid/${name.toLowerCase()}:1`] as const);
  for (const [name, image] of images)
    await run(buildah, ["build", "--layers", "--target", name.toLowerCase(), "--tag", image, context]);
  return Object.fromEntries(images);
}

export const USER_FILES = {
  "/etc/passwd": "root:x:0:0::/:/bin/sh\nnobody:x:65534:65534::/:/bin/sh\n",
  "/etc/group": "root:x:0:\nnogroup:x:65534:\n",
};

/** The computer's files that these programs load, by their path in an image. */
export async function listLibraries(programs: string[]): Promise<Record<string, string>> {
  const listing = await run("ldd", programs);
  const files: Record<string, string> = {};
  for (const [, library = ""] of listing.matchAll(/=> (\/\S+)/g)) files[`/usr/lib/${basename(library)}`] = library;
  for (const [, loader = ""] of listing.matchAll(/^\s+(\/\S+)/gm)) files[loader] = loader;
  return files;
}

/** A shell, the user nobody, and the libraries of these programs. */
async function writeSystemFiles(root: string, busybox: string, programs: string[]): Promise<void> {
  await put(busybox, join(root, "bin/busybox"));
  for (const applet of ["sh", "sleep", "gzip"]) await symlink("busybox", join(root, "bin", applet));
  for (const [path, source] of Object.entries(await listLibraries(programs))) await put(source, join(root, path));
  await mkdir(join(root, "etc"));
  for (const [path, text] of Object.entries(USER_FILES)) await writeFile(join(root, path), text);
  await run("chmod", ["-R", "a+rX", root]);
}

async function put(source: string, target: string): Promise<void> {
  await mkdir(dirname(target), { recursive: true });
  if (!existsSync(target)) await copyFile(source, target);
}
