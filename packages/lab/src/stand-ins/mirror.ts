import { mkdir, symlink, writeFile } from "node:fs/promises";
import { basename, dirname, join } from "node:path";
import { GATEWAY } from "../machines/real/network.ts";
import type { LabProcess, Supervisor } from "../supervisor/supervisor.ts";
import type { Tools } from "../tools/load.ts";
import { ARCH, KUBERNETES, NODE_PROGRAMS } from "../tools/pins.ts";
import { run } from "../tools/run.ts";

/** A stand-in for the servers that machines download from. It serves each file under its original host and path. */
export class MirrorStandIn {
  private constructor(
    readonly url: string,
    private readonly directory: string,
    private readonly server: LabProcess,
    private readonly tools: Tools,
  ) {}

  static async start(supervisor: Supervisor, tools: Tools): Promise<MirrorStandIn> {
    if (!tools.machineRoot) throw new Error("Only real machines download anything.");
    const directory = join(supervisor.directory, "mirror");
    await mkdir(directory);
    const address = `${GATEWAY}:${await supervisor.port()}`;
    const busybox = join(tools.machineRoot, "bin/busybox");
    const server = await supervisor.spawn("mirror", [busybox, "httpd", "-fvv", "-p", address, "-h", directory]);
    return new MirrorStandIn(`http://${address}`, directory, server, tools);
  }

  /** The paths that the machine at this address has asked for. */
  listRequests(address: string): string[] {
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
    const root = this.tools.machineRoot ?? "";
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
          this.tools.getPath(name),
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
