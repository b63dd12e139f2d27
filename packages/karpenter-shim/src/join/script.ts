import { getRuntimeUnit } from "@nodeyard/config/karpenter-shim";
import { quoteShell } from "@nodeyard/types";
import { JOIN_DIRECTORY, type JoinOptions, type JoinPlan } from "./plan.ts";
import { configureProxy, getProxyDropInPath, restartOtherRuntime } from "./proxy.ts";
import { backUpFile, renderDownloadFunctions, runIf, runOnce, SHELL_FUNCTIONS, writeFile } from "./shell.ts";

/** cloud-init runs it at each boot. The script removes it when the join has finished. */
export const PER_BOOT_SCRIPT = "/var/lib/cloud/scripts/per-boot/nodeyard-join";

/** The join script. It can be run again after an interruption at any point, and does nothing once it has succeeded. */
export function renderScript(join: JoinOptions, plan: JoinPlan): string {
  const { joinNode, join: options } = join.settings;
  const runHooks = (stage: "preInstall" | "preJoin" | "postJoin"): string[] =>
    joinNode[`${stage}Commands`].map((command, index) => runOnce(`${stage}-${index}`, [`hook ${quoteShell(command)}`]));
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
      runOnce("files", [...findCustomPaths(join, plan).map(backUpFile), ...plan.files.map(writeFile)]),
      ...configureProxy(join),
      runOnce("joined", [
        ...runHooks("preInstall"),
        ...prepareSystem(join),
        ...plan.install,
        "systemctl daemon-reload",
        ...restartOtherRuntime(join),
        ...runHooks("preJoin"),
        ...plan.join,
      ]),
      ...runHooks("postJoin"),
    ]),
    `cd / && rm -rf "$state.work" ${JOIN_DIRECTORY} ${PER_BOOT_SCRIPT}`,
  ];
  return `${lines.join("\n")}\n`;
}

function prepareSystem({ settings }: JoinOptions): string[] {
  const keepsSwap = settings.kubelet.failSwapOn === false;
  return [
    // In a container, the kernel and its swap belong to the host.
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

/** The paths that the settings make the join write outside the directories that metal-provider's reset cleans. */
function findCustomPaths({ settings }: JoinOptions, { files }: JoinPlan): string[] {
  const paths = [
    ...files.map(({ path }) => path).filter((path) => path.endsWith("/hosts.toml")),
    ...(settings.joinNode.caCertPath ? [settings.joinNode.caCertPath] : []),
    ...(settings.join.proxy && getRuntimeUnit(settings) === "crio" ? [getProxyDropInPath("crio")] : []),
  ];
  return paths.filter((path) => !/^\/etc\/(containerd\/certs\.d|kubernetes)\//.test(path));
}
