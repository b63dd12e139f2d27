import {
  type CloudConfig,
  getContainerRuntime,
  getRuntimeUnit,
  mergeCloudConfigs,
  toYaml,
} from "@nodeyard/config/karpenter-shim";
import type { JoinData } from "@nodeyard/types";
import { buildAgentPlan } from "./agent.ts";
import { getPoolCloudInit } from "./cloud-init-support.ts";
import { buildKubeadmPlan } from "./kubeadm.ts";
import { JOIN_DIRECTORY, type JoinOptions, type JoinPlan } from "./plan.ts";
import { backUpFile, quote, renderDownloadFunctions, runIf, runOnce, SHELL_FUNCTIONS, writeFile } from "./shell.ts";

const SCRIPT_FILE = `${JOIN_DIRECTORY}/join.sh`;
const RUNCMD_SEMAPHORE = "/var/lib/cloud/instance/sem/config_scripts_user";

/**
 * cloud-init notes that it has run `runcmd` before it starts to, so after a reboot only a per-boot script can finish
 * the join. Without that note, `runcmd` is still to come, with the user's commands first.
 */
const RESUME_FILE = {
  path: "/var/lib/cloud/scripts/per-boot/nodeyard-join",
  permissions: "0700",
  content: `#!/bin/sh\n${runIf(`[ -e ${RUNCMD_SEMAPHORE} ] && [ -e ${SCRIPT_FILE} ]`, [`sh ${SCRIPT_FILE}`])}\n`,
};

/** The same join twice over. The user's cloud-init can be only in the first, where it runs before the join. */
export function buildJoinData(join: JoinOptions, typeUserData: CloudConfig = {}): JoinData {
  const { method } = join.settings.join;
  const cloudInit = getPoolCloudInit(join.settings.join, join.pool);
  const plan = method === "kubeadm" ? buildKubeadmPlan(join) : buildAgentPlan(method, join);
  const files = [
    ...plan.files,
    { path: SCRIPT_FILE, content: renderScript(join, { ...plan, files: [] }) },
    RESUME_FILE,
  ];
  const own = { write_files: files.map((file) => ({ permissions: "0600", ...file })), runcmd: [`sh ${SCRIPT_FILE}`] };
  const userdata = `#cloud-config\n${toYaml(mergeCloudConfigs([cloudInit, typeUserData, own]))}`;
  return { userdata, script: renderScript(join, plan) };
}

/** It can be run again after it was cut off at any point, and does nothing once it has succeeded. */
function renderScript(join: JoinOptions, plan: JoinPlan): string {
  const { joinNode, join: options } = join.settings;
  const hooks = (stage: "preInstall" | "preJoin" | "postJoin"): string[] =>
    joinNode[`${stage}Commands`].map((command, index) => runOnce(`${stage}-${index}`, [`hook ${quote(command)}`]));
  const lines = [
    "#!/bin/sh",
    "set -eu",
    "umask 022",
    "export PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin:$PATH",
    `state=/var/lib/nodeyard/${join.nodeName}`,
    SHELL_FUNCTIONS,
    renderDownloadFunctions(options.install),
    runOnce("done", [
      'case $(uname -m) in x86_64) arch=amd64 ;; aarch64) arch=arm64 ;; *) die "no downloads for $(uname -m)" ;; esac',
      'rm -rf "$state.work"; mkdir -p "$state.work"; cd "$state.work"',
      // Only once, because the user's commands may edit them.
      runOnce("files", [...findUnusualPaths(join, plan).map(backUpFile), ...plan.files.map(writeFile)]),
      ...configureProxy(join),
      runOnce("joined", [
        ...hooks("preInstall"),
        ...prepareSystem(join),
        ...plan.install,
        "systemctl daemon-reload",
        ...restartOtherRuntime(join),
        ...hooks("preJoin"),
        ...plan.join,
      ]),
      ...hooks("postJoin"),
    ]),
    `cd / && rm -rf "$state.work" ${JOIN_DIRECTORY} ${RESUME_FILE.path}`,
  ];
  return `${lines.join("\n")}\n`;
}

function prepareSystem({ settings }: JoinOptions): string[] {
  const keepsSwap = settings.kubelet.failSwapOn === false;
  return [
    // In a container, the kernel and its swap are someone else's.
    runIf("! systemd-detect-virt --quiet --container", [
      ...(keepsSwap ? [] : ["swapoff -a && systemctl mask swap.target"]),
      "printf 'overlay\\nbr_netfilter\\n' | save /etc/modules-load.d/nodeyard.conf",
      "modprobe -a overlay br_netfilter || say cannot load kernel modules",
    ]),
    "echo net.ipv4.ip_forward=1 | save /etc/sysctl.d/99-nodeyard.conf",
    "echo 1 >/proc/sys/net/ipv4/ip_forward",
    // The port is there when the hypervisor wants to talk to an agent.
    runIf("[ -e /dev/virtio-ports/org.qemu.guest_agent.0 ] && ! has qemu-ga", [
      // The node works without it.
      "(need qemu-guest-agent '' qemu-ga) && systemctl start qemu-guest-agent || say going on without the guest agent",
    ]),
  ];
}

/** Where the settings make the join write outside the places that a reset knows. */
function findUnusualPaths({ settings }: JoinOptions, { files }: JoinPlan): string[] {
  const paths = [
    ...files.map(({ path }) => path).filter((path) => path.endsWith("/hosts.toml")),
    ...(settings.joinNode.caCertPath ? [settings.joinNode.caCertPath] : []),
    ...(settings.join.proxy && getRuntimeUnit(settings) === "crio" ? [getProxyDropInPath("crio")] : []),
  ];
  return paths.filter((path) => !/^\/etc\/(containerd\/certs\.d|kubernetes)\//.test(path));
}

/** It reads the proxy only when it starts. */
function restartOtherRuntime({ settings }: JoinOptions): string[] {
  const isNeeded = settings.join.proxy && getContainerRuntime(settings) === "other";
  return isNeeded ? [`systemctl try-restart ${getRuntimeUnit(settings)} || true`] : [];
}

function getProxyDropInPath(unit: string): string {
  return `/etc/systemd/system/${unit}.service.d/proxy.conf`;
}

function configureProxy({ settings, endpoint }: JoinOptions): string[] {
  const { proxy } = settings.join;
  if (!proxy) return [];
  const apiHost = endpoint.replace(/:\d+$/, "").replace(/[[\]]/g, "");
  const direct = ["localhost", "127.0.0.1", apiHost, ...proxy.noProxy].join();
  const values = Object.entries({ http_proxy: proxy.http, https_proxy: proxy.https ?? proxy.http, no_proxy: direct });
  // curl reads only the lower-case names, and some programs only the others.
  const variables = values.flatMap(([name, value]) =>
    value ? [`${name}=${value}`, `${name.toUpperCase()}=${value}`] : [],
  );
  const environment = variables.map((variable) => `Environment="${variable.replaceAll("%", "%%")}"\n`);
  const content = `[Service]\n${environment.join("")}`;
  const units = new Set([
    getRuntimeUnit(settings),
    settings.join.method !== "kubeadm" && `${settings.join.method}-agent`,
  ]);
  return [
    `export ${variables.map(quote).join(" ")}`,
    ...[...units].flatMap((unit) => (unit ? writeFile({ path: getProxyDropInPath(unit), content }) : [])),
  ];
}
