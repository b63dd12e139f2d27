// Node cannot call unshare(2) or mount(2), so a machine is started by three generated scripts.
import { randomUUID } from "node:crypto";
import { dirname, join } from "node:path";
import { quoteShell } from "@nodeyard/types";
import { CGROUP_ROOT, isCgroupV2, listHierarchies } from "./cgroups.ts";
import { HARDWARE_MOUNTS } from "./hardware.ts";
import { BRIDGE, GATEWAY, getMacAddress, PREFIX_LENGTH } from "./network.ts";

export interface BootPlan {
  name: string;
  directory: string;
  machineRoot: string;
  /** Paths on the computer, by program name. */
  programs: Record<string, string>;
  /** Shell patterns for what the machine is to start without. */
  removed: string[];
  address: string;
  /** The machine's port on the bridge. */
  port: string;
  supervisorPid: number;
  beforeInit?: string;
}

export const MACHINE_PATH = "PATH=/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";

/** containerd's own overlay mounts cannot lie on the machine's overlay. */
export const DISKS = ["var/lib/containerd", "var/lib/kubelet", "var/log/pods"];

/** The kubelet sets these if they differ. They are the whole computer's, so it is shown plain files instead. */
const KUBELET_SYSCTLS = {
  "kernel/keys/root_maxbytes": "25000000",
  "kernel/keys/root_maxkeys": "1000000",
  "kernel/panic": "10",
  "kernel/panic_on_oops": "1",
  "vm/overcommit_memory": "1",
  "vm/panic_on_oom": "0",
};

/** A template whose values are quoted for the shell. Plain ones stay bare, so put none first in a command or right before a `>`. */
function sh(parts: TemplateStringsArray, ...values: (string | number)[]): string {
  return String.raw(parts, ...values.map((value) => quoteShell(String(value))));
}

/** Starts in a new network namespace. It joins the bridge while it can still see it. */
export function renderConnectScript({ directory, address, port, supervisorPid }: BootPlan): string {
  return [
    sh`ip link add eth0 address ${getMacAddress(address)} type veth peer name ${port} netns ${supervisorPid}`,
    sh`nsenter --target ${supervisorPid} --net ip link set ${port} master ${BRIDGE} up`,
    sh`ip address add ${address}/${PREFIX_LENGTH} dev eth0`,
    "ip link set lo up",
    "ip link set eth0 up",
    sh`ip route add default via ${GATEWAY}`,
    "echo 1 >/proc/sys/net/ipv4/ip_forward",
    sh`exec unshare --mount --uts --ipc --pid --fork --kill-child sh -eu ${join(directory, "cgroups.sh")}`,
  ].join("\n");
}

/**
 * Runs as process 1 of the machine, which alone joins the cgroups. systemd cannot move a process that it does not see,
 * and in cgroup v2 a cgroup that has a process cannot pass controllers on.
 */
export function renderCgroupsScript(cgroups: string[], nextScript: string): string {
  return [
    ...cgroups.map((cgroup) => sh`echo $$ >${join(cgroup, "cgroup.procs")}`),
    sh`exec unshare --cgroup sh -eu ${nextScript}`,
  ].join("\n");
}

/** Still as process 1, it assembles the root file system and becomes systemd. */
export function renderBootScript(plan: BootPlan): string {
  const { name, directory, machineRoot, programs } = plan;
  const sysctls = Object.entries({ ...KUBELET_SYSCTLS, "kernel/random/boot_id": randomUUID() });
  return [
    "umask 022",
    sh`echo ${name} >/proc/sys/kernel/hostname`,
    sh`cd ${directory}`,
    sh`mount -t overlay -o lowerdir=${machineRoot},upperdir=upper,workdir=work overlay root`,
    "cd root",
    ...plan.removed.map((pattern) => `rm -rf ./${pattern}`),
    ...DISKS.map((path) => sh`mkdir -p ${path} && mount --bind ../disks/${path} ${path}`),
    ...Object.entries(programs).map(
      ([program, path]) => sh`touch usr/local/bin/${program} && mount -o bind,ro ${path} usr/local/bin/${program}`,
    ),
    "mount -t tmpfs -o mode=755 tmpfs run",
    ...renderDeviceMounts(),
    "mount -t proc proc proc",
    "mount -t sysfs -o ro sysfs sys",
    ...Object.entries(HARDWARE_MOUNTS).map(
      ([file, path]) => sh`[ ! -e ${path} ] || mount -o bind,ro ../hardware/${file} ${path}`,
    ),
    // Of the kernel's settings, only those of the network are the machine's own.
    "mount --bind proc/sys/net proc/sys/net",
    "mount --rbind proc/sys proc/sys",
    "mount -o remount,bind,ro proc/sys",
    ...sysctls.map(
      ([key, value], index) =>
        sh`echo ${value} >run/sysctl-${index} && mount --bind run/sysctl-${index} proc/sys/${key}`,
    ),
    ...renderCgroupMounts(),
    "mkdir -p .computer",
    "pivot_root . .computer",
    `export ${MACHINE_PATH}`,
    "umount --lazy /.computer",
    "mount --make-rshared /",
    ...(plan.beforeInit ? [sh`sh -euc ${plan.beforeInit}`] : []),
    "exec env -i container=nodeyard-lab setpriv --bounding-set -sys_boot,-sys_module,-sys_rawio,-sys_time /lib/systemd/systemd",
  ].join("\n");
}

function renderDeviceMounts(): string[] {
  return [
    "mount -t tmpfs -o mode=755 tmpfs dev",
    "cp -a /dev/full /dev/null /dev/random /dev/tty /dev/urandom /dev/zero dev",
    "mkdir dev/pts dev/shm",
    "mount -t devpts -o newinstance,ptmxmode=0666 devpts dev/pts",
    "ln -s pts/ptmx /proc/self/fd dev",
    // The kubelet insists on the kernel's log, which is not the machine's to read.
    "ln -s null dev/kmsg",
  ];
}

/** Mounted again inside the cgroup namespace, each hierarchy starts at the machine's own cgroup. */
export function renderCgroupMounts(): string[] {
  const mounts = listHierarchies().flatMap(({ mountPoint, type, controllers }) => {
    const options = controllers.startsWith("name=") ? `none,${controllers}` : controllers || "rw";
    const aliases = controllers.includes(",") ? controllers.split(",") : [];
    return [
      sh`mkdir -p .${mountPoint} && mount -t ${type} -o ${options} ${type} .${mountPoint}`,
      ...aliases.map((alias) => sh`ln -s ${mountPoint} .${join(dirname(mountPoint), alias)}`),
    ];
  });
  return [...(isCgroupV2() ? [] : [sh`mount -t tmpfs -o mode=755 tmpfs .${CGROUP_ROOT}`]), ...mounts];
}
