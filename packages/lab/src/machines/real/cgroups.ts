import { existsSync, readFileSync } from "node:fs";
import { mkdir, readdir, readFile, rmdir, writeFile } from "node:fs/promises";
import { basename, dirname, join, relative } from "node:path";
import { retry } from "@nodeyard/kube";

export const CGROUP_ROOT = "/sys/fs/cgroup";
const PREFIX = "nodeyard-";

/** A kubelet does not start without these. */
export const CONTROLLERS = ["cpu", "cpuset", "memory", "pids"];

export interface Hierarchy {
  mountPoint: string;
  type: "cgroup" | "cgroup2";
  /** Such as `cpu,cpuacct` or `name=systemd`. Empty for cgroup2. */
  controllers: string;
  /** Where a machine's cgroup goes. */
  parent: string;
}

export function listHierarchies(): Hierarchy[] {
  const mounts = readFileSync("/proc/self/mountinfo", "utf8").trim().split("\n").map(parseMount);
  const memberships = readFileSync("/proc/self/cgroup", "utf8").trim().split("\n");
  const all = memberships.flatMap((line): Hierarchy[] => {
    const [, controllers = "", own = "/"] = line.split(":");
    const type = controllers ? "cgroup" : "cgroup2";
    const hasControllers = (options: string[]): boolean =>
      controllers.split(",").every((name) => !name || options.includes(name));
    const mount = mounts.find(
      (m) => m.type === type && m.mountPoint.startsWith(CGROUP_ROOT) && hasControllers(m.options),
    );
    if (!mount) return [];
    // Under our own cgroup, limits that were set on us still hold. But in cgroup v2 a cgroup that has processes
    // cannot pass controllers on, so there a machine goes to the top.
    const { mountPoint, root } = mount;
    const parent = mountPoint === CGROUP_ROOT ? mountPoint : join(mountPoint, relative(root, own));
    return [{ mountPoint, type, controllers, parent }];
  });
  // Some VPN clients mount a hierarchy of v1 inside that of v2. A machine has no use for it.
  const unified = all.filter(({ mountPoint }) => mountPoint === CGROUP_ROOT);
  return unified.length > 0 ? unified : all;
}

export function isCgroupV2(): boolean {
  return existsSync(join(CGROUP_ROOT, "cgroup.controllers"));
}

export function findMissingControllers(): string[] {
  const available = isCgroupV2()
    ? readFileSync(join(CGROUP_ROOT, "cgroup.controllers"), "utf8").split(/\s/)
    : listHierarchies().flatMap(({ controllers }) => controllers.split(","));
  return CONTROLLERS.filter((name) => !available.includes(name));
}

function parseMount(line: string): { root: string; mountPoint: string; type: string; options: string[] } {
  const [place = "", kind = ""] = line.split(" - ");
  const [, , , root = "", mountPoint = ""] = place.split(" ");
  const [type = "", , options = ""] = kind.split(" ");
  return { root, mountPoint, type, options: options.split(",") };
}

export function getCgroupPaths(machineId: string): string[] {
  return listHierarchies().map(({ parent }) => join(parent, `${PREFIX}${machineId}`));
}

/** Gives the cgroups that the machine's first process is to join. */
export function makeCgroups(paths: string[]): Promise<string[]> {
  return Promise.all(paths.map(isCgroupV2() ? makeCgroupV2 : makeCgroupV1));
}

async function makeCgroupV1(path: string): Promise<string> {
  await mkdir(path);
  // A new cpuset is empty, and takes no process.
  if (existsSync(join(path, "cpuset.mem_exclusive"))) {
    for (const file of ["cpuset.cpus", "cpuset.mems"]) {
      await writeFile(join(path, file), await readFile(join(dirname(path), file)));
    }
  }
  return path;
}

/** The computer's systemd turns off the controllers that it does not use, unless a child passes them on. Hence two levels. */
async function makeCgroupV2(path: string): Promise<string> {
  for (const cgroup of [path, join(path, "machine")]) {
    await writeFile(join(dirname(cgroup), "cgroup.subtree_control"), CONTROLLERS.map((name) => `+${name}`).join(" "));
    await mkdir(cgroup);
  }
  return join(path, "machine");
}

/** Waits for the machine's processes to go, which takes a moment after its first has been killed. */
export async function removeCgroups(paths: string[]): Promise<void> {
  const deadline = performance.now() + 30_000;
  for (const path of paths.filter((listed) => listed.startsWith(CGROUP_ROOT) && basename(listed).startsWith(PREFIX))) {
    const remove = async (): Promise<void> => {
      if (existsSync(path)) await removeTree(path);
    };
    await retry(remove, { backoff: 50, shouldRetry: () => performance.now() <= deadline });
  }
}

async function removeTree(path: string): Promise<void> {
  // runc freezes a container while it updates it, and a frozen process of cgroup v1 cannot die.
  if (existsSync(join(path, "freezer.state"))) await writeFile(join(path, "freezer.state"), "THAWED");
  const children = (await readdir(path, { withFileTypes: true })).filter((entry) => entry.isDirectory());
  await Promise.allSettled(children.map(({ name }) => removeTree(join(path, name))));
  await rmdir(path);
}
