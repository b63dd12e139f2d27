import { mkdir, mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { basename, join } from "node:path";
import { getErrorMessage } from "@nodeyard/types";
import { findProgram, getLastLines, run } from "../../tools/run.ts";
import { renderCgroupMounts, renderCgroupsScript } from "./boot-scripts.ts";
import {
  CGROUP_ROOT,
  CONTROLLERS,
  findMissingControllers,
  getCgroupPaths,
  isCgroupV2,
  makeCgroups,
  removeCgroups,
} from "./cgroups.ts";
import { hasKernelConfig, KERNEL_CONFIG } from "./kernel-config.ts";

/** Why real machines cannot boot here, if so. Root in a container often may not do these things, and only trying tells. */
export async function probeKernel(): Promise<string | undefined> {
  const missing = findMissingControllers();
  if (missing.length > 0) return `real ones need the cgroup controllers ${missing.join(", ")}`;
  if (!hasKernelConfig()) return `real ones need the kernel's config, in /proc/config.gz or /${KERNEL_CONFIG}`;
  const cwd = await mkdtemp(join(tmpdir(), "nodeyard-probe-"));
  const probes = {
    "namespaces, bridges and overlay mounts": probeNamespaces,
    [`cgroups of their own under ${CGROUP_ROOT}`]: probeCgroups,
  };
  try {
    for (const [need, probe] of Object.entries(probes)) {
      const failure = await probe(cwd).catch(getErrorMessage);
      if (failure) return `real ones need ${need} (${getLastLines(failure, 1)})`;
    }
    return undefined;
  } finally {
    await rm(cwd, { recursive: true, force: true });
  }
}

async function probeNamespaces(cwd: string): Promise<void> {
  for (const name of ["lower", "upper", "work"]) await mkdir(join(cwd, name));
  const script = [
    "mount -t overlay -o lowerdir=lower,upperdir=upper,workdir=work overlay lower",
    `${findProgram("ip")} link add probe type bridge`,
    `${findProgram("ip")} link add type veth`,
  ];
  await run("unshare", ["--mount", "--net", "--pid", "--cgroup", "--fork", "sh", "-ec", script.join("\n")], { cwd });
}

/** Takes a machine's own way into its cgroups, and then does there what systemd and the kubelet will. */
async function probeCgroups(cwd: string): Promise<void> {
  const root = `.${CGROUP_ROOT}`;
  const delegation = [
    `mkdir ${root}/init.scope`,
    `echo $$ >${root}/init.scope/cgroup.procs`,
    ...CONTROLLERS.map((name) => `echo +${name} >${root}/cgroup.subtree_control`),
  ];
  await mkdir(join(cwd, root), { recursive: true });
  await writeFile(join(cwd, "probe.sh"), [...renderCgroupMounts(), ...(isCgroupV2() ? delegation : [])].join("\n"));
  const cgroups = getCgroupPaths(basename(cwd).replace("nodeyard-", ""));
  try {
    const script = renderCgroupsScript(await makeCgroups(cgroups), "probe.sh");
    await run("unshare", ["--mount", "--pid", "--fork", "sh", "-ec", script], { cwd });
  } finally {
    await removeCgroups(cgroups);
  }
}
