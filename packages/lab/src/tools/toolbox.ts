import type { Tier } from "../tier.ts";
import { listBridgeTasks } from "./bridge.ts";
import { isCached } from "./cache.ts";
import { buildGoTool, ETCD, listGoToolTasks } from "./go.ts";
import { buildMachineRoot, machineRootEntry } from "./machine-root.ts";
import { HELM, KUBE_PROXY, KUBERNETES, NODE_PROGRAMS, OPENTOFU, type Tool } from "./pins.ts";
import { fetchPrograms, presentPrograms, type Programs } from "./programs.ts";
import { runSetupTasks, type SetupTask } from "./setup-tasks.ts";

/** The outside programs that a lab runs. */
export interface Tools {
  pathOf(program: string): string;
  /** Only in the real tier. */
  machineRoot?: string;
}

function toolsOf(tier: Tier): Tool[] {
  return [KUBERNETES, HELM, OPENTOFU, ...(tier === "real" ? [KUBE_PROXY] : [])];
}

function neededOf(tool: Tool, tier: Tier): string[] {
  return tool.programs.filter((program) => tier === "real" || !NODE_PROGRAMS.includes(program));
}

/** What is still to be fetched or built for this tier. */
export async function listToolTasks(tier: Tier): Promise<SetupTask[]> {
  const chores: SetupTask[] = [];
  for (const tool of toolsOf(tier)) {
    if (await presentPrograms(tool, neededOf(tool, tier))) continue;
    chores.push({ title: `${tool.name} ${tool.version}`, cpuSeconds: 15, run: () => fetchPrograms(tool) });
  }
  chores.push(...listGoToolTasks(ETCD));
  if (tier === "real" && !isCached(machineRootEntry())) {
    chores.push({ title: "the machines' Debian", cpuSeconds: 130, run: buildMachineRoot });
  }
  return chores;
}

export async function loadTools(tier: Tier): Promise<Tools> {
  await runSetupTasks([...(await listToolTasks(tier)), ...listBridgeTasks()]);
  const programs: Programs = { etcd: await buildGoTool(ETCD) };
  for (const tool of toolsOf(tier)) Object.assign(programs, await presentPrograms(tool, neededOf(tool, tier)));
  return {
    machineRoot: tier === "real" ? await buildMachineRoot() : undefined,
    pathOf(program) {
      const path = programs[program];
      if (!path) throw new Error(`the lab has no program ${program}`);
      return path;
    },
  };
}
