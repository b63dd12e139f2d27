import { getRuntimeUnit } from "@nodeyard/config/karpenter-shim";
import { quoteShell } from "@nodeyard/types";
import { defineCheckVariables, renderCheckFunctions } from "./checks.ts";
import { defineDownloadSettings, DOWNLOAD_FUNCTIONS } from "./downloads.ts";
import { JOIN_DIRECTORY, type JoinOptions, type JoinPlan } from "./plan.ts";
import { configureProxy, getProxyDropInPath, restartOtherRuntime } from "./proxy.ts";
import { CHECK_REGISTRY, renderRegistryFunctions } from "./registry-check.ts";
import { EXIT_TRAP, FIND_CONSOLE, type JoinStep, startStep } from "./report.ts";
import { backUpFile, runIf, runOnce, SHELL_FUNCTIONS, writeFile } from "./shell.ts";

/** cloud-init runs it at each boot. The script removes it when the join has finished. */
export const PER_BOOT_SCRIPT = "/var/lib/cloud/scripts/per-boot/nodeyard-join";

/** The start of the join script, which holds no secret. */
export function renderFunctions(join: JoinOptions, plan: JoinPlan): string {
  const functions = [SHELL_FUNCTIONS, DOWNLOAD_FUNCTIONS, renderCheckFunctions(join), renderRegistryFunctions(join)];
  const own = { start_downloads: plan.startDownloads, prepare_system: prepareSystem(join) };
  const named = Object.entries({ ...own, ...plan.functions }).map(
    ([name, commands]) => `${name}() {\n${commands.join("\n") || ":"}\n}`,
  );
  return [...functions, ...named, FIND_CONSOLE, EXIT_TRAP].join("\n");
}

/** The join script. It can be run again after an interruption at any point, and changes nothing once it has succeeded. */
export function renderScript(join: JoinOptions, plan: JoinPlan, functions = renderFunctions(join, plan)): string {
  const { joinNode, join: options } = join.settings;
  const runHooks = (stage: "preInstall" | "preJoin" | "postJoin", step: JoinStep): string[] =>
    joinNode[`${stage}Commands`].flatMap((command, index) => [
      ...(index === 0 ? [startStep(step)] : []),
      runOnce(`${stage}-${index}`, [`hook ${quoteShell(command)} '${stage}Commands[${index}]'`]),
    ]);
  const lines = [
    "#!/bin/sh",
    "set -eu",
    "umask 022",
    "export PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin:$PATH",
    `state=/var/lib/nodeyard/${join.nodeName}`,
    defineCheckVariables(join),
    defineDownloadSettings(options.install),
    functions,
    runOnce("done", [
      startStep("prepare"),
      'case $(uname -m) in x86_64) arch=amd64 ;; aarch64) arch=arm64 ;; *) die "UnsupportedArchitecture: no downloads for $(uname -m)" ;; esac',
      'rm -rf "$state.work"; mkdir -p "$state.work"; cd "$state.work"',
      // Only once, because the user's commands may edit them.
      runOnce("files", [...findCustomPaths(join, plan).map(backUpFile), ...plan.files.map(writeFile)]),
      ...configureProxy(join),
      runOnce("joined", [
        ...runHooks("preInstall", "pre-install"),
        startStep("install"),
        "start_downloads",
        "prepare_system",
        ...plan.install,
        ...restartOtherRuntime(join),
        ...runHooks("preJoin", "pre-join"),
        ...(joinNode.preJoinCommands.length > 0 ? ["systemctl daemon-reload"] : []),
        startStep("runtime"),
        ...plan.join,
        "stop_watch",
      ]),
      ...runHooks("postJoin", "post-join"),
    ]),
    `cd / && rm -rf ${JOIN_DIRECTORY} ${PER_BOOT_SCRIPT}`,
    // A check's last request may still be writing there.
    'rm -rf "$state.work" || true',
    CHECK_REGISTRY,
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
      `(fail() { say "$1"; }; need qemu-guest-agent '' qemu-ga) && systemctl start qemu-guest-agent || say going on without the guest agent`,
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
