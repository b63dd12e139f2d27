import { EventEmitter } from "node:events";
import { whenAborted } from "@nodeyard/kube";
import {
  type BackEnd,
  type BootOutput,
  type Changes,
  type Location,
  type Machine,
  type Observation,
  type Offer,
  PermanentFailure,
} from "@nodeyard/provider";
import {
  computeDigest,
  type JoinData,
  MACHINE_LOST,
  type MachineClaim,
  type NodeProvider,
  toKey,
} from "@nodeyard/types";
import type { Hypervisor, Machine as LabMachine, MachineSpec } from "../machines/machine.ts";

/** How the cloud treats a claim. By default it boots a machine of the type at once. */
export interface CloudBehaviour extends Partial<MachineSpec> {
  refuses?: boolean;
  /** The machine exists, and stays off until `switchOn`. */
  staysOff?: boolean;
  /** Its console starts with this text, also if it stays off. `print` adds to it. */
  output?: string;
  /** A read of its console is never answered. */
  hangsOnRead?: boolean;
  /** The native ID that it reports from the start. `reportId` gives one later. */
  providerId?: string;
}

export interface CloudMachine {
  claim: MachineClaim;
  join: JoinData;
  builtAt: number;
  spec: MachineSpec;
  guest?: LabMachine;
  failure?: string;
  /** What the cloud answers about it, in place of running. */
  answer?: Omit<Observation, "message"> | Error;
  /** How often it was observed. */
  reads: number;
  providerId?: string;
  /** What a test has printed on its console. */
  output: string;
}

/** A stand-in for a cloud, as a back end of the real claim life cycle. It serves the types under `spec.terraform`. */
export class CloudStandIn implements BackEnd {
  /** By the name of the NodeProvider. Each is called any number of times for a claim, so it must record nothing. */
  readonly behaviours = new Map<string, (claim: MachineClaim) => CloudBehaviour>();
  /** By the name of the claim. */
  readonly machines = new Map<string, CloudMachine>();
  /** Every claim that has reached this back end, in order, and how many machines its pool had by then. */
  readonly requests: { claim: MachineClaim; at: number; poolSize: number }[] = [];
  /** Simulated machines join in a second or two. */
  slowBootMs = 3000;
  private readonly changes = new EventEmitter();

  constructor(private readonly hypervisor: Hypervisor) {}

  offers({ spec }: NodeProvider): Promise<Offer[]> {
    const templateHash = computeDigest(spec.terraform?.nodeTemplate ?? "");
    const types = spec.terraform?.nodeTypes ?? [];
    return Promise.resolve(
      types.map(({ name, resources = {}, properties, overhead, cost, capacityType, maxCapacity }) => {
        return { name, resources, properties, overhead, cost, capacityType, maxCapacity, templateHash };
      }),
    );
  }

  place(_: NodeProvider, claim: MachineClaim): Location {
    const poolSize = [...this.machines.values()].filter((other) => other.claim.spec.pool === claim.spec.pool).length;
    this.requests.push({ claim, at: performance.now(), poolSize });
    if (this.getBehaviour(claim).refuses) throw new PermanentFailure("OutOfStock", "The rack secret-rack-7 is full.");
    return { name: claim.metadata.name };
  }

  async build(provider: NodeProvider, { claim }: Machine, join: JoinData): Promise<void> {
    const { name } = claim.metadata;
    if (this.machines.has(name)) return;
    const { resources = {} } =
      provider.spec.terraform?.nodeTypes.find((type) => type.name === claim.spec.typeRef) ?? {};
    const behaviour = this.getBehaviour(claim);
    const spec = { name, resources, userdata: join.userdata, ...behaviour };
    this.machines.set(name, {
      claim,
      join,
      builtAt: performance.now(),
      spec,
      output: behaviour.output ?? "",
      providerId: behaviour.providerId,
      reads: 0,
    });
    if (!behaviour.staysOff) await this.switchOn(name);
  }

  observe({ claim }: Machine): Promise<Observation> {
    const machine = this.machines.get(claim.metadata.name);
    if (machine) machine.reads++;
    if (machine?.answer instanceof Error) return Promise.reject(machine.answer);
    if (machine?.answer) return Promise.resolve({ ...machine.answer, message: "It is in secret-rack-7." });
    const state = machine ? (machine.failure ? "failed" : "running") : "absent";
    const reason = machine ? (machine.failure ?? "Running") : MACHINE_LOST;
    return Promise.resolve({
      state,
      reason,
      message: `The machine is ${state}, in secret-rack-7.`,
      providerId: machine?.providerId,
    });
  }

  async readBootOutput({ claim }: Machine): Promise<BootOutput | undefined> {
    const machine = this.machines.get(claim.metadata.name);
    if (machine && this.getBehaviour(claim).hangsOnRead) await new Promise(() => undefined);
    const text = machine && `${(await machine.guest?.readConsole?.()) ?? ""}${machine.output}`;
    return text ? { source: "serial console", text } : undefined;
  }

  async destroy({ claim }: Machine): Promise<"gone"> {
    if (this.machines.get(claim.metadata.name)?.guest) await this.switchOff(claim.metadata.name);
    this.machines.delete(claim.metadata.name);
    return "gone";
  }

  async watch(changes: Changes, signal: AbortSignal): Promise<void> {
    const notify = (claimKey: string): void => changes.machine(claimKey);
    this.changes.on("change", notify);
    await whenAborted(signal);
    this.changes.off("change", notify);
  }

  async switchOn(name: string): Promise<void> {
    const machine = this.getMachine(name);
    machine.guest ??= await this.hypervisor.boot(machine.spec);
  }

  /** The cloud does not notice, as with a kernel that hangs. */
  async switchOff(name: string): Promise<void> {
    const machine = this.getMachine(name);
    const { guest } = machine;
    if (!guest) throw new Error(`the machine ${name} is not on`);
    delete machine.guest;
    await guest.destroy();
  }

  /** The cloud stops it and keeps its disks. Like `vanish`, it tells nobody who does not ask. */
  async stop(name: string): Promise<void> {
    await this.switchOff(name);
    this.getMachine(name).answer = { state: "stopped", reason: "Stopped", power: "Off" };
  }

  answer(name: string, answer: CloudMachine["answer"]): void {
    const machine = this.getMachine(name);
    machine.answer = answer;
    this.changes.emit("change", toKey(machine.claim.metadata));
  }

  async vanish(name: string): Promise<void> {
    await this.switchOff(name);
    this.machines.delete(name);
  }

  /** Adds lines to a machine's console. */
  print(name: string, text: string): void {
    this.getMachine(name).output += `${text}\n`;
  }

  reportId(name: string, providerId: string): void {
    const machine = this.getMachine(name);
    machine.providerId = providerId;
    this.changes.emit("change", toKey(machine.claim.metadata));
  }

  fail(name: string, reason: string): void {
    const machine = this.getMachine(name);
    machine.failure = reason;
    this.changes.emit("change", toKey(machine.claim.metadata));
  }

  private getMachine(name: string): CloudMachine {
    const machine = this.machines.get(name);
    if (!machine) throw new Error(`the cloud has no machine ${name}`);
    return machine;
  }

  private getBehaviour(claim: MachineClaim): CloudBehaviour {
    return this.behaviours.get(claim.spec.providerRef)?.(claim) ?? {};
  }
}
