import { join } from "node:path";
import type { Lab } from "../lab.ts";
import { findJoinVersion, parseJoinRequest } from "../machines/join-request.ts";
import type { Hypervisor, MachineSpec } from "../machines/machine.ts";
import type { RealMachine } from "../machines/real/hypervisor.ts";
import { keepLogs } from "../machines/real/logs.ts";
import type { Programs } from "../tools/programs.ts";

/** Boots machines that have nothing of a cluster but its programs, in the version that their join data asks for. */
export class TenantMachines implements Hypervisor {
  private readonly byNodeName = new Map<string, RealMachine>();
  private readonly logKeepers = new Map<RealMachine, () => Promise<void>>();

  constructor(
    private readonly lab: Lab,
    private readonly kubernetes: Map<string, Programs>,
  ) {}

  async boot(spec: MachineSpec): Promise<RealMachine> {
    const programs = this.kubernetes.get(findJoinVersion(spec.userdata) ?? "");
    const machine = (await this.lab.boot({ usesRegistry: true, needsAddOns: true, programs, ...spec })) as RealMachine;
    this.keepLogsOf(machine);
    const nodeName = parseJoinRequest(spec.userdata)?.nodeName ?? spec.name;
    const destroy = async (): Promise<void> => {
      this.byNodeName.delete(nodeName);
      await this.finishLogs(machine);
      await machine.destroy();
    };
    const result = { ...machine, destroy };
    this.byNodeName.set(nodeName, result);
    return result;
  }

  /** The machine of a tenant's Node. */
  get(nodeName: string): RealMachine {
    const machine = this.byNodeName.get(nodeName);
    if (!machine) throw new Error(`no machine that is on has the node name ${nodeName}`);
    return machine;
  }

  /** In the lab's `logs/machines`, if the lab's logs are kept. */
  keepLogsOf(machine: RealMachine): void {
    if (!process.env.NODEYARD_LAB_LOGS) return;
    this.logKeepers.set(machine, keepLogs(machine, join(this.lab.directory, "logs/machines", machine.name)));
  }

  async finishAllLogs(): Promise<void> {
    await Promise.all([...this.logKeepers.keys()].map((machine) => this.finishLogs(machine)));
  }

  private async finishLogs(machine: RealMachine): Promise<void> {
    const finish = this.logKeepers.get(machine);
    this.logKeepers.delete(machine);
    await finish?.();
  }
}
