import { chmod, copyFile, mkdir, readFile, rename, symlink, writeFile } from "node:fs/promises";
import { basename, dirname, join } from "node:path";
import { CGROUPS_FILE, removeMachineDirectory } from "../../supervisor/cleanup.ts";
import type { Supervisor } from "../../supervisor/supervisor.ts";
import type { Tools } from "../../tools/load.ts";
import { NODE_PROGRAMS } from "../../tools/pins.ts";
import { run } from "../../tools/run.ts";
import type { Hypervisor, Machine, MachineSpec } from "../machine.ts";
import {
  type BootPlan,
  DISKS,
  MACHINE_PATH,
  renderBootScript,
  renderCgroupsScript,
  renderConnectScript,
} from "./boot-scripts.ts";
import { getCgroupPaths, makeCgroups } from "./cgroups.ts";
import { buildHardwareFiles } from "./hardware.ts";
import { getMachineAddress } from "./network.ts";
import { buildSettingsFiles, buildSettingsLinks, RUNTIME_FILES } from "./settings.ts";

export interface RealMachine extends Machine {
  /** Runs a command in the machine, as root. */
  exec(...command: string[]): Promise<string>;
  /** Copies a file of the computer's into the machine. */
  put(source: string, path: string): Promise<void>;
  /** Cuts the power and keeps the disks, for a machine that starts from them. */
  powerOff(): Promise<void>;
  /** Of a process that is in the machine's network, and otherwise the computer's. */
  pid: number;
  /** Holds its files on the computer. */
  directory: string;
}

/** Machines that are sets of namespaces, with real systemd, cloud-init, kubeadm, kubelet and containerd. */
export class RealHypervisor implements Hypervisor {
  private count = 0;

  constructor(
    private readonly supervisor: Supervisor,
    private readonly tools: Tools,
  ) {}

  async boot(spec: MachineSpec): Promise<RealMachine> {
    const { supervisor, tools } = this;
    const index = this.count++;
    const directory = join(supervisor.directory, "machines", `${index}-${spec.name}`);
    const plan: BootPlan = {
      name: spec.name,
      directory,
      machineRoot: tools.machineRoot ?? "",
      programs: spec.isStock
        ? {}
        : Object.fromEntries(
            NODE_PROGRAMS.map((program) => [program, spec.programs?.[program] ?? tools.getPath(program)]),
          ),
      removed: spec.isStock ? RUNTIME_FILES : [],
      address: spec.address ?? getMachineAddress(index),
      port: `machine${index}`,
      supervisorPid: supervisor.pid,
      beforeInit: spec.beforeInit,
    };
    await writeMachineFiles(plan, spec);
    await setUpCgroups(directory, `${basename(supervisor.directory).replace("nodeyard-", "")}-${index}`);
    const holder = await supervisor.spawn(`machine-${spec.name}`, [
      "unshare",
      "--net",
      "sh",
      "-eu",
      join(directory, "connect.sh"),
    ]);

    const init = async (): Promise<string> =>
      (await readFile(`/proc/${holder.pid}/task/${holder.pid}/children`, "utf8")).trim();
    return {
      name: spec.name,
      address: plan.address,
      pid: holder.pid,
      directory,
      exec: async (...command) =>
        run("nsenter", [`--target=${await init()}`, "--all", "/usr/bin/env", "-i", MACHINE_PATH, ...command]),
      put: async (source, path) => copyFile(source, `/proc/${await init()}/root${path}`),
      readConsole: () => readFile(join(directory, "upper/var/log/cloud-init-output.log"), "utf8").catch(() => ""),
      async powerOff() {
        // The kernel removes its network some time after its processes, and until then it would answer at its address.
        await run("nsenter", [`--target=${supervisor.pid}`, "--net", "ip", "link", "delete", plan.port], {
          env: { PATH: MACHINE_PATH.slice("PATH=".length) },
        });
        await holder.stop("SIGKILL");
      },
      async destroy() {
        await holder.stop("SIGKILL");
        await removeMachineDirectory(directory);
      },
    };
  }
}

async function setUpCgroups(directory: string, machineId: string): Promise<void> {
  const cgroups = getCgroupPaths(machineId);
  await writeFile(join(directory, CGROUPS_FILE), cgroups.join("\n"));
  const script = renderCgroupsScript(await makeCgroups(cgroups), join(directory, "boot.sh"));
  await writeFile(join(directory, "cgroups.sh"), script);
}

async function writeMachineFiles(plan: BootPlan, spec: MachineSpec): Promise<void> {
  const { directory } = plan;
  // Whatever the umask is: the machine's own users must be able to read its files.
  const makeDirectory = async (path: string): Promise<void> => {
    const first = await mkdir(path, { recursive: true });
    for (let made = path; first && made.length >= first.length; made = dirname(made)) await chmod(made, 0o755);
  };
  const write = async (within: string, files: Record<string, string>): Promise<void> => {
    for (const [name, content] of Object.entries(files)) {
      const path = join(directory, within, name);
      await makeDirectory(dirname(path));
      await writeFile(path, content);
      await chmod(path, 0o644);
    }
  };
  await write(".", { "connect.sh": renderConnectScript(plan), "boot.sh": renderBootScript(plan) });
  await write("hardware", buildHardwareFiles(spec.resources));
  for (const name of ["root", "work"]) await makeDirectory(join(directory, name));
  if (spec.disksOf) {
    for (const name of ["upper", "disks"]) await rename(join(spec.disksOf, name), join(directory, name));
    return;
  }
  await write("upper", buildSettingsFiles(spec));
  for (const [name, target] of Object.entries(buildSettingsLinks(spec))) {
    await makeDirectory(dirname(join(directory, "upper", name)));
    await symlink(target, join(directory, "upper", name));
  }
  for (const disk of DISKS) await makeDirectory(join(directory, "disks", disk));
}
