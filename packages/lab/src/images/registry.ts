import { copyFile, mkdir, mkdtemp, readdir, readFile, rename, rm, symlink, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import type { Lab } from "../lab.ts";
import { REGISTRY_ADDRESS } from "../machines/real/network.ts";
import { obtainNginx } from "../tools/debian.ts";
import { ARCH } from "../tools/pins.ts";
import { run } from "../tools/run.ts";
import { until } from "../until.ts";
import { computeSha256, type Layer } from "./layers.ts";

const MEDIA_TYPE = "application/vnd.oci.image";
const PATH = "PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";

export interface Image {
  layers: Layer[];
  entrypoint?: string[];
  command?: string[];
}

/** A stand-in for every registry: NGINX on the gateway, which serves a folder. Images have their full names, with a tag. */
export class RegistryStandIn {
  private readonly linked = new Set<string>();

  private constructor(private readonly directory: string) {}

  static async start(lab: Lab): Promise<RegistryStandIn> {
    const directory = join(lab.directory, "registry");
    await lab.whileOpen(async () => {
      await mkdir(join(directory, "blobs/sha256"), { recursive: true });
      await writeFile(join(directory, "nginx.conf"), NGINX_CONFIG);
    });
    const { program } = await obtainNginx();
    await lab.spawn("registry", [program, "-p", directory, "-c", "nginx.conf", "-e", "stderr"]);
    await until("the registry", () => lab.traffic.get(`http://${REGISTRY_ADDRESS}/v2/`), { signal: lab.signal });
    return new RegistryStandIn(directory);
  }

  /** Its user is root. */
  async publish(name: string, { layers, entrypoint, command }: Image): Promise<void> {
    for (const { path, digest } of layers) {
      if (this.linked.has(digest)) continue;
      this.linked.add(digest);
      await symlink(path, this.getBlobPath(digest));
    }
    const config = await this.writeBlob({
      architecture: ARCH,
      os: "linux",
      config: { Env: [PATH], Entrypoint: entrypoint, Cmd: command },
      rootfs: { type: "layers", diff_ids: layers.map(({ digest }) => digest) },
    });
    const manifest = await this.writeBlob({
      schemaVersion: 2,
      mediaType: `${MEDIA_TYPE}.manifest.v1+json`,
      config: { mediaType: `${MEDIA_TYPE}.config.v1+json`, ...config },
      layers: layers.map(({ digest, size }) => ({ mediaType: `${MEDIA_TYPE}.layer.v1.tar`, digest, size })),
    });
    await this.tag(name, manifest.digest);
  }

  /** Publishes an image that this Buildah has built. */
  async push(buildah: string, name: string): Promise<void> {
    const scratch = await mkdtemp(join(this.directory, "push-"));
    // Into an OCI layout, it would compress them all the same.
    await run(buildah, ["push", "--disable-compression", name, `dir:${scratch}`]);
    for (const blob of (await readdir(scratch)).filter((file) => /^[\da-f]{64}$/.test(file)))
      await rename(join(scratch, blob), this.getBlobPath(`sha256:${blob}`));
    const manifest = JSON.parse(await readFile(join(scratch, "manifest.json"), "utf8")) as object;
    await this.tag(name, (await this.writeBlob(manifest)).digest);
    await rm(scratch, { recursive: true });
  }

  private getBlobPath(digest: string): string {
    return join(this.directory, "blobs", digest.replace(":", "/"));
  }

  private async writeBlob(content: object): Promise<{ digest: string; size: number }> {
    const text = JSON.stringify(content);
    const digest = `sha256:${computeSha256(text)}`;
    await writeFile(this.getBlobPath(digest), text);
    return { digest, size: Buffer.byteLength(text) };
  }

  private async tag(name: string, digest: string): Promise<void> {
    const path = join(this.directory, "tags", name);
    await mkdir(dirname(path), { recursive: true });
    await copyFile(this.getBlobPath(digest), `${path}.new`);
    await rename(`${path}.new`, path);
  }
}

/** containerd tells a mirror in `ns` which registry it means. */
const NGINX_CONFIG = `daemon off;
master_process off;
user root;
pid nginx.pid;
events {}
http {
  ${["client_body", "proxy", "fastcgi", "uwsgi", "scgi"].map((kind) => `${kind}_temp_path temporary;`).join(" ")}
  access_log /dev/stdout;
  sendfile on;
  server {
    listen ${REGISTRY_ADDRESS};
    root .;
    default_type ${MEDIA_TYPE}.manifest.v1+json;
    types {}
    location = /v2/ { return 200 "{}"; }
    location ~ /sha256:(\\w+)$ { try_files /blobs/sha256/$1 =404; }
    location ~ ^/v2/(.+)/manifests/(.+)$ { try_files /tags/$arg_ns/$1:$2 =404; }
    location / { return 404; }
  }
}
`;
