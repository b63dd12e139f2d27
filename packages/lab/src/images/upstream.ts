// Stand-ins for the images that charts/tenant-cluster names by default, with the same paths, entry points and users.
import { join } from "node:path";
import { listLibraries, USER_FILES } from "../tools/buildah.ts";
import { obtainNginx } from "../tools/debian.ts";
import { ADD_ONS, buildGoTool, ETCD, type GoTool } from "../tools/go.ts";
import type { Programs } from "../tools/programs.ts";
import { run } from "../tools/run.ts";
import { type Layer, packLayer, packMachineFiles } from "./layers.ts";
import type { Image } from "./registry.ts";

export const COREDNS_IMAGE = "registry.k8s.io/coredns/coredns:v1.12.1";

const C_LIBRARY = ["libresolv.so.2", "libpthread.so.0", "libdl.so.2"].map((name) => `/lib/*-gnu/${name}`);
const NETWORK_TOOLS = [
  ...["iptables", "ip6tables"].flatMap((name) => [name, `${name}-save`, `${name}-restore`]),
  "conntrack",
  "ip",
  "bridge",
].map((name) => `/usr/sbin/${name}`);

/** It sets the size of the connection table, which is the whole computer's. So it is shown plain files instead. */
const KUBE_PROXY_SCRIPT = `#!/bin/sh
for path in /proc/sys/net/netfilter/nf_conntrack_max /sys/module/nf_conntrack/parameters/hashsize; do
  copy=/dev/shm/\${path##*/}
  # Where it may not mount, it may not write there either.
  echo 16777216 >$copy && mount --bind $copy $path 2>/dev/null
done
exec /usr/local/lib/kube-proxy "$@"
`;

const INSTALL_CONF_SCRIPT = '#!/bin/sh\ncp "$1" "$2.new" && mv "$2.new" "$2"\n';

const NGINX_CONFIG = `events {}
http {
  access_log /dev/stdout;
  server {
    listen 80;
    root /usr/share/nginx/html;
    location = /hostname { return 200 $hostname; }
  }
}
`;

/** By name. `kubernetes` has the programs of each version. */
export async function packUpstreamImages(
  machineRoot: string,
  kubernetes: Map<string, Programs>,
): Promise<Record<string, Image>> {
  const [shell, libc, networkTools] = await Promise.all([
    packShell(join(machineRoot, "bin/busybox")),
    packMachineFiles(machineRoot, C_LIBRARY),
    packMachineFiles(machineRoot, [...NETWORK_TOOLS, "/usr/lib/*-gnu/xtables/*"]),
  ]);
  const proxyScript = await packLayer({ texts: { "/usr/local/bin/kube-proxy": KUBE_PROXY_SCRIPT } });
  const images: Record<string, Image> = {
    "docker.io/library/busybox:1.37": { layers: [shell], command: ["sh"] },
    "docker.io/library/nginx:latest": {
      layers: [shell, await packNginx()],
      command: ["nginx", "-e", "stderr", "-g", "daemon off;"],
    },
    "registry.k8s.io/etcd:3.6.8-0": { layers: [await packGoTool("/usr/local/bin/etcd", ETCD)] },
    [COREDNS_IMAGE]: { layers: [await packGoTool("/coredns", ADD_ONS.coreDns)], entrypoint: ["/coredns"] },
    "docker.io/rancher/local-path-provisioner:v0.0.37": {
      layers: [shell, await packGoTool("/usr/bin/local-path-provisioner", ADD_ONS.localPath)],
      command: ["local-path-provisioner"],
    },
    "ghcr.io/flannel-io/flannel:v0.28.9": {
      layers: [
        shell,
        networkTools,
        await packLayer({
          files: { "/opt/bin/flanneld": await buildGoTool(ADD_ONS.flanneld) },
          texts: { "/opt/bin/install-conf": INSTALL_CONF_SCRIPT },
        }),
      ],
      entrypoint: ["/opt/bin/flanneld"],
    },
    "ghcr.io/flannel-io/flannel-cni-plugin:v1.9.1-flannel3": {
      layers: [shell, await packGoTool("/flannel", ADD_ONS.flannelPlugin)],
    },
  };
  for (const [version, programs] of kubernetes) {
    const packProgram = (name: string, directory: string): Promise<Layer> =>
      packLayer({ files: { [`${directory}/${name}`]: programs[name] ?? name } });
    for (const name of ["kube-apiserver", "kube-controller-manager", "kube-scheduler"])
      images[`registry.k8s.io/${name}:v${version}`] = { layers: [libc, await packProgram(name, "/usr/local/bin")] };
    images[`registry.k8s.io/kube-proxy:v${version}`] = {
      layers: [shell, networkTools, proxyScript, await packProgram("kube-proxy", "/usr/local/lib")],
    };
    for (const tool of [ADD_ONS.proxyServer, ADD_ONS.proxyAgent]) {
      const [path, tag] = [`/${tool.name}`, `v0.${version.split(".")[1]}.0`];
      images[`registry.k8s.io/kas-network-proxy${path}:${tag}`] = {
        layers: [await packGoTool(path, tool)],
        entrypoint: [path],
      };
    }
  }
  return images;
}

async function packGoTool(path: string, tool: GoTool): Promise<Layer> {
  return packLayer({ files: { [path]: await buildGoTool(tool) } });
}

async function packShell(busybox: string): Promise<Layer> {
  const applets = (await run(busybox, ["--list"])).split("\n").filter((name) => name && name !== "busybox");
  return packLayer({
    files: { "/bin/busybox": busybox },
    links: Object.fromEntries(applets.map((name) => [`/bin/${name}`, "busybox"])),
    texts: USER_FILES,
    scratchDirectories: ["/tmp"],
  });
}

async function packNginx(): Promise<Layer> {
  const { program } = await obtainNginx();
  const libraries = await listLibraries([program]);
  return packLayer({
    files: { "/usr/sbin/nginx": program, ...libraries },
    texts: { "/etc/nginx/nginx.conf": NGINX_CONFIG, "/usr/share/nginx/html/index.html": "Welcome to nginx!\n" },
    scratchDirectories: ["/var/lib/nginx", "/var/log/nginx", "/run"],
  });
}
