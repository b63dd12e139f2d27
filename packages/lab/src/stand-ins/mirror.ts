import { mkdir, symlink, writeFile } from "node:fs/promises";
import { basename, dirname, join } from "node:path";
import type { Keeper, LabProcess } from "../keeper/keeper.ts";
import { GATEWAY } from "../machines/real/network.ts";
import { ARCH, KUBERNETES, NODE_PROGRAMS } from "../tools/pins.ts";
import { run } from "../tools/run.ts";
import type { Tools } from "../tools/toolbox.ts";

/** A stand-in for the sites that machines download from. It serves each file under its original host and path. */
export class MirrorStandIn {
  private constructor(
    readonly url: string,
    private readonly directory: string,
    private readonly server: LabProcess,
    private readonly toolbox: Tools,
  ) {}

  static async start(keeper: Keeper, toolbox: Tools): Promise<MirrorStandIn> {
    if (!toolbox.machineRoot) throw new Error("Only real machines download anything.");
    const directory = join(keeper.directory, "mirror");
    await mkdir(directory);
    const address = `${GATEWAY}:${await keeper.port()}`;
    const busybox = join(toolbox.machineRoot, "bin/busybox");
    const server = await keeper.spawn("mirror", [busybox, "httpd", "-fvv", "-p", address, "-h", directory]);
    return new MirrorStandIn(`http://${address}`, directory, server, toolbox);
  }

  /** The paths that the machine at this address has asked for. */
  requestsOf(address: string): string[] {
    const requests = [...this.server.log().matchAll(/^([\d.]+):\d+: url:\/(\S+)/gm)];
    return requests.flatMap(([, from, path = ""]) => (from === address ? [path] : []));
  }

  /** Serves a file, and its SHA-256 beside it as `sums`. */
  async publish(path: string, source: string, sums: string): Promise<void> {
    const target = join(this.directory, path);
    await mkdir(dirname(target), { recursive: true });
    await symlink(source, target);
    const line = await run("sha256sum", [basename(target)], { cwd: dirname(target) });
    // Kubernetes publishes the bare sum.
    await writeFile(join(dirname(target), sums), path.startsWith("dl.k8s.io") ? line.slice(0, 64) : line);
  }

  /** The lab's own kubelet and kubeadm, and Debian's builds of the rest under the given versions' names. */
  async publishNodePrograms({ containerd, runc, cniPlugins }: Record<string, string>): Promise<void> {
    const root = this.toolbox.machineRoot ?? "";
    const pack = async (path: string, sumSuffix: string, from: string, ...members: string[]): Promise<void> => {
      const archive = join(this.directory, basename(path));
      await run("tar", ["-I", "gzip -1", "-cf", archive, "-C", join(root, from), ...members]);
      await this.publish(path, archive, `${basename(path)}${sumSuffix}`);
    };
    const release = (project: string, version?: string): string =>
      `github.com/${project}/releases/download/v${version}`;
    await Promise.all([
      ...NODE_PROGRAMS.map((name) =>
        this.publish(
          `dl.k8s.io/release/v${KUBERNETES.version}/bin/linux/${ARCH}/${name}`,
          this.toolbox.pathOf(name),
          `${name}.sha256`,
        ),
      ),
      this.publish(
        `${release("opencontainers/runc", runc)}/runc.${ARCH}`,
        join(root, "usr/sbin/runc"),
        "runc.sha256sum",
      ),
      pack(
        `${release("containerd/containerd", containerd)}/containerd-static-${containerd}-linux-${ARCH}.tar.gz`,
        ".sha256sum",
        "usr",
        ...["containerd", "containerd-shim-runc-v2", "ctr"].map((name) => `bin/${name}`),
      ),
      pack(
        `${release("containernetworking/plugins", cniPlugins)}/cni-plugins-linux-${ARCH}-v${cniPlugins}.tgz`,
        ".sha256",
        "usr/lib/cni",
        "./bridge",
        "./host-local",
        "./loopback",
      ),
    ]);
  }
}
