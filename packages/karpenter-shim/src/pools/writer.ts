import { isDeepStrictEqual } from "node:util";
import { type Client, type EventRecorder, type Informer, type Log, saveStatus } from "@nodeyard/kube";
import {
  buildStatus,
  type KubeObject,
  type MachineClass,
  MachineClasses,
  type NodePool,
  NodeyardLabel,
  type StatusUpdate,
} from "@nodeyard/types";
import { deleteKeepingNodeClaims, needsRecreation } from "../workarounds/removed-pool.ts";

interface Dependencies {
  tenant: Client;
  classes: Informer<MachineClass>;
  nodePools: Informer<NodePool>;
  events: Pick<EventRecorder, "record">;
  log: Log;
}

/** Writes a pool's MachineClass and NodePool to the tenant. */
export class PoolWriter {
  /** By kind and name: what was last applied, and the object that resulted. */
  private readonly applied = new Map<string, unknown>();

  constructor(private readonly deps: Dependencies) {}

  applyClass(name: string, providerRef: string): Promise<MachineClass> {
    const metadata = { name, labels: { [NodeyardLabel.pool]: name } };
    return this.apply(this.deps.classes, { metadata, spec: { providerRef } });
  }

  async applyNodePool(wanted: NodePool): Promise<void> {
    const { tenant, nodePools } = this.deps;
    const stored = nodePools.get(wanted.metadata.name);
    if (stored && needsRecreation(stored, wanted)) await deleteKeepingNodeClaims(tenant, stored);
    await this.apply(nodePools, wanted);
  }

  /** Also logs a new problem, and records an event for it. */
  async saveClassStatus(machineClass: MachineClass, update: StatusUpdate, revision?: string): Promise<void> {
    const { tenant, events, log } = this.deps;
    await saveStatus(tenant, MachineClasses, machineClass, { ...buildStatus(machineClass, update), revision });
    const { reason, message } = update.conditions?.find(({ status }) => status === "False") ?? update;
    if (reason === "Ready" || message === machineClass.status?.message) return;
    log.warn({ pool: machineClass.metadata.name, reason, detail: message }, "pool is blocked");
    await events.record(MachineClasses, machineClass, {
      type: "Warning",
      reason: reason ?? "",
      message: message ?? "",
    });
  }

  /** Skips the write while neither the wanted object nor the stored spec has changed. */
  private async apply<T extends KubeObject>(informer: Informer<T>, wanted: T): Promise<T> {
    const key = `${informer.resource.kind}/${wanted.metadata.name}`;
    const toRecord = ({ metadata: { uid, generation, labels } }: T): unknown => ({ wanted, uid, generation, labels });
    const cached = informer.get(wanted.metadata.name);
    if (cached && isDeepStrictEqual(this.applied.get(key), toRecord(cached))) return cached;
    const stored = await this.deps.tenant.apply(informer.resource, wanted);
    this.applied.set(key, toRecord(stored));
    return stored;
  }
}
