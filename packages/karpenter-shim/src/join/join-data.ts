import { type CloudConfig, mergeCloudConfigs, pullerOf, runtimeOf, toYaml } from "@nodeyard/config/karpenter-shim";
import type { JoinData } from "@nodeyard/types";
import { agentPlan } from "./agent.ts";
import { cloudInitOf } from "./cloud-init-support.ts";
import { kubeadmPlan } from "./kubeadm.ts";
import { type Join, JOIN_DIRECTORY, type Plan } from "./plan.ts";
import { downloadFunctions, FUNCTIONS, keep, once, quote, when, write } from "./shell.ts";

const SCRIPT_FILE = `${JOIN_DIRECTORY}/join.sh`;
const RUNCMD_NOTE = "/var/lib/cloud/instance/sem/config_scripts_user";

/**
 * cloud-init notes that it has run `runcmd` before it starts to, so after a reboot only a per-boot script can finish
 * the join. Without that note, `runcmd` is still to come, with the user's commands first.
 */
const RESUME_FILE = {
  path: "/var/lib/cloud/scripts/per-boot/nodeyard-join",
  permissions: "0700",
  content: `#!/bin/sh\n${when(`[ -e ${RUNCMD_NOTE} ] && [ -e ${SCRIPT_FILE} ]`, [`sh ${SCRIPT_FILE}`])}\n`,
};

/** The same join twice over. The user's cloud-init can be only in the first, where it runs before the join. */
export function joinDataFor(join: Join, ofType: CloudConfig = {}): JoinData {
  const { method } = join.settings.join;
  const cloudInit = cloudInitOf(join.settings.join, join.pool);
  const plan = method === "kubeadm" ? kubeadmPlan(join) : agentPlan(method, join);
  const files = [...plan.files, { path: SCRIPT_FILE, content: scriptOf(join, { ...plan, files: [] }) }, RESUME_FILE];
  const own = { write_files: files.map((file) => ({ permissions: "0600", ...file })), runcmd: [`sh ${SCRIPT_FILE}`] };
  const userdata = `#cloud-config\n${toYaml(mergeCloudConfigs([cloudInit, ofType, own]))}`;
  return { userdata, script: scriptOf(join, plan) };
}

/** It can be run again after it was cut off at any point, and does nothing once it has succeeded. */
function scriptOf(join: Join, plan: Plan): string {
  const { joinNode, join: options } = join.settings;
  const hooks = (stage: "preInstall" | "preJoin" | "postJoin"): string[] =>
    joinNode[`${stage}Commands`].map((command, index) => once(`${stage}-${index}`, [`hook ${quote(command)}`]));
  const lines = [
    "#!/bin/sh",
    "set -eu",
    "umask 022",
    "export PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin:$PATH",
    `state=/var/lib/nodeyard/${join.nodeName}`,
    FUNCTIONS,
    downloadFunctions(options.install),
    once("done", [
      'case $(uname -m) in x86_64) arch=amd64 ;; aarch64) arch=arm64 ;; *) die "no downloads for $(uname -m)" ;; esac',
      'rm -rf "$state.work"; mkdir -p "$state.work"; cd "$state.work"',
      // Only once, because the user's commands may edit them.
      once("files", [...findUnusualPaths(join, plan).map(keep), ...plan.files.map(write)]),
      ...proxyCommands(join),
      once("joined", [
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

function prepareSystem({ settings }: Join): string[] {
  const keepsSwap = settings.kubelet.failSwapOn === false;
  return [
    // In a container, the kernel and its swap are someone else's.
    when("! systemd-detect-virt --quiet --container", [
      ...(keepsSwap ? [] : ["swapoff -a && systemctl mask swap.target"]),
      "printf 'overlay\\nbr_netfilter\\n' | save /etc/modules-load.d/nodeyard.conf",
      "modprobe -a overlay br_netfilter || say cannot load kernel modules",
    ]),
    "echo net.ipv4.ip_forward=1 | save /etc/sysctl.d/99-nodeyard.conf",
    "echo 1 >/proc/sys/net/ipv4/ip_forward",
    // The port is there when the hypervisor wants to talk to an agent.
    when("[ -e /dev/virtio-ports/org.qemu.guest_agent.0 ] && ! has qemu-ga", [
      // The node works without it.
      "(need qemu-guest-agent '' qemu-ga) && systemctl start qemu-guest-agent || say going on without the guest agent",
    ]),
  ];
}

/** Where the settings make the join write outside the places that a reset knows. */
function findUnusualPaths({ settings }: Join, { files }: Plan): string[] {
  const paths = [
    ...files.map(({ path }) => path).filter((path) => path.endsWith("/hosts.toml")),
    ...(settings.joinNode.caCertPath ? [settings.joinNode.caCertPath] : []),
    ...(settings.join.proxy && pullerOf(settings) === "crio" ? [proxyFileOf("crio")] : []),
  ];
  return paths.filter((path) => !/^\/etc\/(containerd\/certs\.d|kubernetes)\//.test(path));
}

/** It reads the proxy only when it starts. */
function restartOtherRuntime({ settings }: Join): string[] {
  const isNeeded = settings.join.proxy && runtimeOf(settings) === "other";
  return isNeeded ? [`systemctl try-restart ${pullerOf(settings)} || true`] : [];
}

function proxyFileOf(unit: string): string {
  return `/etc/systemd/system/${unit}.service.d/proxy.conf`;
}

function proxyCommands({ settings, endpoint }: Join): string[] {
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
  const units = new Set([pullerOf(settings), settings.join.method !== "kubeadm" && `${settings.join.method}-agent`]);
  return [
    `export ${variables.map(quote).join(" ")}`,
    ...[...units].flatMap((unit) => (unit ? write({ path: proxyFileOf(unit), content }) : [])),
  ];
}
