import type { Tier } from "../tier.ts";
import { listBridgeTasks } from "./bridge.ts";
import { isCached } from "./cache.ts";
import { buildGoTool, ETCD, listGoToolTasks } from "./go.ts";
import { buildMachineRoot, getMachineRootEntry } from "./machine-root.ts";
import { HELM, KUBE_PROXY, KUBERNETES, NODE_PROGRAMS, OPENTOFU, type Tool } from "./pins.ts";
import { fetchPrograms, findPresentPrograms, type Programs } from "./programs.ts";
import { runSetupTasks, type SetupTask } from "./setup-tasks.ts";

/** The outside programs that a lab runs. */
export interface Tools {
  getPath(program: string): string;
  /** Only in the real tier. */
  machineRoot?: string;
}

function listTools(tier: Tier): Tool[] {
  return [KUBERNETES, HELM, OPENTOFU, ...(tier === "real" ? [KUBE_PROXY] : [])];
}

function listNeededPrograms(tool: Tool, tier: Tier): string[] {
  return tool.programs.filter((program) => tier === "real" || !NODE_PROGRAMS.includes(program));
}

/** What is still to be fetched or built for this tier. */
export async function listToolTasks(tier: Tier): Promise<SetupTask[]> {
  const tasks: SetupTask[] = [];
  for (const tool of listTools(tier)) {
    if (await findPresentPrograms(tool, listNeededPrograms(tool, tier))) continue;
    tasks.push({ title: `${tool.name} ${tool.version}`, cpuSeconds: 15, run: () => fetchPrograms(tool) });
  }
  tasks.push(...listGoToolTasks(ETCD));
  if (tier === "real" && !isCached(getMachineRootEntry())) {
    tasks.push({ title: "the machines' Debian", cpuSeconds: 130, run: buildMachineRoot });
  }
  return tasks;
}

export async function loadTools(tier: Tier): Promise<Tools> {
  await runSetupTasks([...(await listToolTasks(tier)), ...listBridgeTasks()]);
  const programs: Programs = { etcd: await buildGoTool(ETCD) };
  for (const tool of listTools(tier))
    Object.assign(programs, await findPresentPrograms(tool, listNeededPrograms(tool, tier)));
  return {
    machineRoot: tier === "real" ? await buildMachineRoot() : undefined,
    getPath(program) {
      const path = programs[program];
      if (!path) throw new Error(`the lab has no program ${program}`);
      return path;
    },
  };
}
