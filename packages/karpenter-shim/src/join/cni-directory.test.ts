import { execFileSync } from "node:child_process";
import { existsSync, mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { expect, it, onTestFinished } from "vitest";
import { linkCniDirectory } from "./cni-directory.ts";

const [OPT, DEBIAN] = ["/opt/cni/bin", "/usr/lib/cni"];
const dumpV1 = (directory: string) =>
  `[plugins."io.containerd.grpc.v1.cri".cni]\n  bin_dir = "${directory}"\n  conf_dir = "/etc/cni/net.d"\n`;
const dumpV2 = (...directories: string[]) =>
  `[plugins.'io.containerd.cri.v1.runtime'.cni]\n  bin_dir = ''\n  bin_dirs = ['${directories.join("', '")}']\n  conf_dir = ''
[plugins.'io.containerd.image-verifier.v1.bindir']\n  bin_dir = '/opt/containerd/image-verifier/bin'\n`;

/** Runs the commands twice under a root of their own, and then installs a plugin as flannel does. */
function link(dump: string, files: string[]) {
  const root = mkdtempSync(join(tmpdir(), "join-"));
  onTestFinished(() => rmSync(root, { recursive: true }));
  for (const file of [...files, "/var/lib/nodeyard/written"]) {
    mkdirSync(dirname(root + file), { recursive: true });
    writeFileSync(root + file, "");
  }
  const moveToRoot = (text: string) => text.replaceAll(/\/(opt|usr|var)\//g, `${root}$&`);
  const input = moveToRoot([...linkCniDirectory(), ...linkCniDirectory(), `touch ${OPT}/flannel`].join("\n"));
  execFileSync("sh", ["-eu"], { input, env: { PATH: process.env.PATH, config: moveToRoot(dump) } });
  return {
    list: (directory: string) => (existsSync(root + directory) ? readdirSync(root + directory) : undefined),
    written: readFileSync(`${root}/var/lib/nodeyard/written`, "utf8").replaceAll(root, ""),
  };
}

it.each([
  ["Debian's containerd", dumpV1(DEBIAN), [`${DEBIAN}/loopback`], DEBIAN],
  ["Debian's containerd 2", dumpV2(DEBIAN, "/usr/other"), [`${DEBIAN}/loopback`], DEBIAN],
  ["Debian's containerd and downloaded plugins", dumpV1(DEBIAN), [`${OPT}/loopback`], DEBIAN],
  ["plugins in both places", dumpV1(DEBIAN), [`${OPT}/loopback`, `${DEBIAN}/loopback`], DEBIAN],
  ["upstream's containerd and Debian's plugins", dumpV2(OPT), [`${DEBIAN}/loopback`], OPT],
])("with %s, containerd finds a CNI's plugin beside the standard ones", (_, dump, files, searched) => {
  const { list, written } = link(dump, files);
  expect(list(searched)).toEqual(["flannel", "loopback"]);
  expect(written).toBe(`${OPT}\n`);
  expect(list(`${OPT}.before-nodeyard`)).toEqual(files.includes(`${OPT}/loopback`) ? ["loopback"] : undefined);
});

it.each([dumpV1(OPT), dumpV1(`${OPT}/`), dumpV2(DEBIAN, OPT), ""])("changes nothing for the config %j", (dump) => {
  const { list, written } = link(dump, [`${OPT}/loopback`]);
  expect([list(OPT), list(DEBIAN), written]).toEqual([["flannel", "loopback"], undefined, ""]);
});
