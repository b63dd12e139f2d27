// The kubelet and containerd must use one cgroup driver. The kubelet asks containerd 2 for its own, but not containerd 1.
import { quoteShell } from "@nodeyard/types";
import { KUBELET_CONFIG_TYPE } from "./kubelet.ts";
import type { JoinOptions } from "./plan.ts";

/** Prints the driver of the default runtime in containerd's merged config, whose keys have no case. */
const READ_DRIVER = String.raw`{ $0 = tolower($0); gsub(/[ "\047]/, "") }
/^\[/ { table = $0 }
$1 == "default_runtime_name" { runtime = $2 }
$0 == "systemdcgroup=true" && index(table, ".runtimes." runtime ".options]") { found = 1 }
END { print found ? "systemd" : "cgroupfs" }`;

/**
 * Commands that write a kubelet config with containerd's driver, or stop the join if the user has asked for the other.
 * They leave containerd's config in `$config`.
 */
export function matchCgroupDriver({ settings }: Pick<JoinOptions, "settings">, path: string): string[] {
  const flag = settings.joinNode.nodeRegistration.kubeletExtraArgs.findLast(({ name }) => name === "cgroup-driver");
  const [wanted, setting] = flag
    ? [flag.value, "cgroup-driver in kubeletExtraArgs"]
    : [settings.kubelet.cgroupDriver, "kubelet.config.cgroupDriver"];
  const mismatch = `containerd uses the cgroup driver $driver, and ${setting} names another. Remove that, or change SystemdCgroup in containerd's config.`;
  return [
    'config=$(containerd config dump) || die "RuntimeMisconfigured: containerd cannot read its config"',
    `driver=$(printf '%s\\n' "$config" | awk -F= '${READ_DRIVER}')`,
    ...(wanted ? [`[ "$driver" = ${quoteShell(wanted)} ] || die "RuntimeMisconfigured: ${mismatch}"`] : []),
    `printf '${JSON.stringify({ ...KUBELET_CONFIG_TYPE, cgroupDriver: "%s" })}\\n' "$driver" | save ${quoteShell(path)}`,
  ];
}
