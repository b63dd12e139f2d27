import { createHash } from "node:crypto";
import { chmod, mkdir, rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { getErrorMessage } from "@nodeyard/types";
import { ensureCached } from "./cache.ts";
import { unpackPackages } from "./debian.ts";
import { BUSYBOX_IMAGE, packBusybox } from "./image.ts";
import { findProgram, getLastLines, run } from "./run.ts";

const SUITE = "bookworm";

/** debootstrap cannot resolve cloud-init's need for python3-cffi-backend by itself. */
const PACKAGES = `
  busybox-static ca-certificates cloud-init conntrack containerd containernetworking-plugins curl iproute2 iptables
  locales openssh-server procps python3-cffi-backend runc systemd systemd-sysv`
  .trim()
  .split(/\s+/);

export const IMAGE_ARCHIVE = "/opt/busybox.tar";

export function getMachineRootEntry(): string {
  const recipe = [SUITE, BUSYBOX_IMAGE, IMAGE_ARCHIVE, ...PACKAGES].join();
  return `machine-root-${createHash("sha256").update(recipe).digest("hex").slice(0, 8)}`;
}

/** The read-only root file system of every real machine: Debian with systemd, cloud-init and containerd. */
export async function buildMachineRoot(): Promise<string> {
  const entry = await ensureCached(getMachineRootEntry(), async (directory, scratch) => {
    // It holds set-uid programs that never get an update, so other users must not reach it.
    await chmod(directory, 0o700);
    const root = join(directory, "root");
    await mkdir(join(root, "etc/dpkg/dpkg.cfg.d"), { recursive: true });
    await writeFile(join(root, "etc/dpkg/dpkg.cfg.d/no-fsync"), "force-unsafe-io\n");

    const { program, env } = await obtainDebootstrap(scratch);
    const mirror = process.env.NODEYARD_DEBIAN_MIRROR;
    const args = ["--variant=minbase", `--include=${PACKAGES.join()}`, SUITE, root, ...(mirror ? [mirror] : [])];
    // In namespaces of its own, whatever it mounts or starts goes when it does.
    await run("unshare", ["--mount", "--uts", "--pid", "--fork", "--kill-child", program, ...args], { env }).catch(
      (error) => {
        const fix = "Check that a Debian mirror answers, or name one in NODEYARD_DEBIAN_MIRROR.";
        throw new Error(`The machines' Debian cannot be built. ${fix}\n${getLastLines(getErrorMessage(error), 3)}`);
      },
    );
    await rm(join(root, "var/cache/apt/archives"), { recursive: true });
    await packBusybox(join(root, "bin/busybox"), join(root, IMAGE_ARCHIVE), scratch);
  });
  return join(entry, "root");
}

export function canObtainDebootstrap(): boolean {
  return !!(findProgram("debootstrap") ?? findProgram("apt-get"));
}

async function obtainDebootstrap(scratch: string): Promise<{ program: string; env?: NodeJS.ProcessEnv }> {
  const installed = findProgram("debootstrap");
  if (installed) return { program: installed };

  const cwd = join(scratch, "debootstrap");
  await unpackPackages(["debootstrap"], cwd, scratch).catch((error: unknown) => {
    throw new Error(`Install debootstrap. ${getErrorMessage(error)}`);
  });
  return { program: join(cwd, "usr/sbin/debootstrap"), env: { DEBOOTSTRAP_DIR: join(cwd, "usr/share/debootstrap") } };
}
