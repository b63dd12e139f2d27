// The downloads come from a mirror of the test's own, into a cache of its own. It needs tar, gzip, git and unzip.
import { createHash } from "node:crypto";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterEach, beforeEach, describe, expect, it, vi } from "vitest";
import { ARCH, GOOGLE_PLUGIN, HELM, KUBERNETES, OPENTOFU } from "../../packages/lab/src/tools/pins.ts";
import { fetchPrograms, findPresentPrograms } from "../../packages/lab/src/tools/programs.ts";
import { findProgram, run } from "../../packages/lab/src/tools/run.ts";

const files = new Map<string, Buffer | string>();
const mirror = createServer(({ url = "" }, response) => {
  response.statusCode = files.has(url) ? 200 : 404;
  response.end(files.get(url));
}).unref();
await once(mirror.listen(0, "127.0.0.1"), "listening");

let directory: string;
const script = (output: string) => `#!/bin/sh\necho '${output}'\n`;
const putOnPath = (name: string, text: string) => writeFileSync(join(directory, "bin", name), text, { mode: 0o755 });
const sha256 = (content: Buffer | string) => createHash("sha256").update(content).digest("hex");
const publish = (url: string, content: Buffer | string) => files.set(url.replace("https:/", ""), content);

async function packArchive(member: string, text: string): Promise<Buffer> {
  mkdirSync(join(directory, member, ".."), { recursive: true });
  writeFileSync(join(directory, member), text);
  await run("tar", ["-czf", "archive.tgz", member], { cwd: directory });
  return readFileSync(join(directory, "archive.tgz"));
}

beforeEach(() => {
  files.clear();
  directory = mkdtempSync(join(tmpdir(), "tools-"));
  mkdirSync(join(directory, "bin"));
  for (const name of ["tar", "gzip", "git", "unzip"]) symlinkSync(findProgram(name)!, join(directory, "bin", name));
  vi.stubEnv("PATH", join(directory, "bin"));
  vi.stubEnv("NODEYARD_CACHE", join(directory, "cache"));
  vi.stubEnv("NODEYARD_DOWNLOAD_MIRROR", `http://127.0.0.1:${(mirror.address() as AddressInfo).port}`);
});

afterEach(() => {
  vi.unstubAllEnvs();
  rmSync(directory, { recursive: true });
});

describe("a tool", () => {
  it("comes from PATH only when its version is accepted", async () => {
    putOnPath("helm", script("v3.19.0+g3d8990f"));
    expect(await findPresentPrograms(HELM)).toEqual({ helm: join(directory, "bin/helm") });
    putOnPath("helm", script("v3.2.0+g3d8990f"));
    expect(await findPresentPrograms(HELM)).toBeUndefined();
  });

  it("is downloaded when conda fails, and is then in the cache", async () => {
    putOnPath("micromamba", "#!/bin/sh\nexit 1\n");
    for (const program of KUBERNETES.programs) {
      const { url, checksumUrl } = KUBERNETES.release(program, KUBERNETES.version);
      publish(url, script(program));
      publish(checksumUrl, sha256(script(program)));
    }
    const programs = await fetchPrograms(KUBERNETES);
    expect(await run(programs.kubectl!, [])).toBe("kubectl\n");
    expect(await findPresentPrograms(KUBERNETES)).toEqual(programs);
  });

  it("is unpacked from an archive that is one line of a list of checksums", async () => {
    const { url, checksumUrl } = OPENTOFU.release("tofu", OPENTOFU.version);
    const archive = await packArchive("tofu", script("tofu"));
    publish(url, archive);
    publish(checksumUrl, `${sha256("")}  other.zip\n${sha256(archive)}  ${url.split("/").at(-1)}\n`);
    expect(await run((await fetchPrograms(OPENTOFU)).tofu!, [])).toBe("tofu\n");
  });

  it("is unpacked from a zip file", async () => {
    const { url, checksumUrl, member } = GOOGLE_PLUGIN.release(GOOGLE_PLUGIN.name, GOOGLE_PLUGIN.version);
    const git = async (...args: string[]) => (await run("git", args, { cwd: directory })).trim();
    writeFileSync(join(directory, member!), script("plugin"));
    await git("init");
    await git("add", member!);
    await git("archive", "--output=archive.zip", await git("write-tree"));
    const archive = readFileSync(join(directory, "archive.zip"));
    publish(url, archive);
    publish(checksumUrl, `${sha256(archive)}  ${url.split("/").at(-1)}\n`);
    expect(await run((await fetchPrograms(GOOGLE_PLUGIN))[GOOGLE_PLUGIN.name]!, [])).toBe("plugin\n");
  });

  it("is refused with a wrong checksum, in one message that names every way tried, and leaves nothing", async () => {
    const { url, checksumUrl } = HELM.release("helm", HELM.version);
    publish(url, await packArchive(`${process.platform}-${ARCH}/helm`, script("helm")));
    publish(checksumUrl, sha256("something else"));
    await expect(fetchPrograms(HELM)).rejects.toThrow(
      /^Helm 4.2.0 is unavailable. Put helm \(3.14 or later\) on PATH.*\n {2}conda-forge: none of .*\n {2}download: .* does not have its published checksum$/,
    );
    expect(readdirSync(join(directory, "cache"))).toEqual([]);
  });
});
