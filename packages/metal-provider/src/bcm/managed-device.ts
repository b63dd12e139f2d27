// The only way from a host's record to its device. A mark is a random value on the device in BCM, out of a tenant's reach.
// It is replaced before each join and each re-image, so a record that is older, or another's, can do neither.
import { randomUUID } from "node:crypto";
import { NodeProviders } from "@nodeyard/types";
import { findListing } from "../hosts/listing.ts";
import { ACTION_ANNOTATION, type Failure, type Host } from "../hosts/record.ts";
import type { HostScope } from "../hosts/scope.ts";
import { HostError } from "../ssh/host-error.ts";
import { BcmClient } from "./client.ts";
import { readCredentials } from "./credentials.ts";
import { getMark, setMark, undoChanges } from "./device-changes.ts";
import { type Device, findIdentityProblem, findReimageProblem, findSshListing, toKnownDevice } from "./device.ts";

export const HOW_TO_WIPE = `To wipe it, annotate its record with ${ACTION_ANNOTATION}=reimage.`;

export class ManagedDevice {
  private constructor(
    private readonly scope: HostScope,
    private readonly client: BcmClient,
  ) {}

  static async open(scope: HostScope): Promise<ManagedDevice> {
    return new ManagedDevice(scope, await connect(scope));
  }

  /** Reads the device, and throws unless it is the record's own and may be re-imaged. */
  async read(): Promise<Device> {
    const { host } = this.scope;
    const device = await this.client.getDevice(host.access.name);
    if (!device) throw new HostError("DeviceNotFound", "BCM has no device of this name. Correct it under nodes.");
    throwIfAny(findIdentityProblem(host, device));
    throwIfAny(findReimageProblem(device, await this.client.getCategory(device)));
    if (!hasKnownMark(host, device)) throwIfAny(await this.explainMark(device));
    return device;
  }

  /** As `read`, and throws unless live reads show it under nodes, at this endpoint, and not under ssh. */
  async readListed(): Promise<Device> {
    const { host, inventory } = this.scope;
    const providers = await inventory.client.list(NodeProviders);
    const listed = findListing(providers, host.metadata.name, host.access.provider);
    if (!listed) {
      const fix = `List it again, or annotate its record with ${ACTION_ANNOTATION}=abandon.`;
      throw new HostError("NotListed", `it is no longer under nodes, so BCM is told nothing about it. ${fix}`);
    }
    if (listed.bcm?.endpoint !== host.access.bcm?.endpoint) throw new Error("its NodeProvider has just changed");
    const device = await this.read();
    const other = findSshListing(providers, device);
    if (other) throwIfAny(explainListedTwice(other));
    return device;
  }

  /** The record accepts both marks while the device may have either. Its save also fails if this process no longer leads. */
  async renewMark(device: Device, changes: Partial<Device> = {}): Promise<Device> {
    const { scope } = this;
    const [known, old] = [toKnownDevice(device), getMark(device)];
    // An update that has timed out may still arrive, so its mark is used again.
    const mark = scope.host.device?.marks?.slice(1).find((each) => each !== old) ?? randomUUID();
    await scope.save({ device: { ...known, marks: [old, mark] } });
    const updated = await this.client.updateDevice(device, { ...changes, ...setMark({ ...device, ...changes }, mark) });
    await scope.save({ device: { ...known, marks: [mark] } });
    return updated;
  }

  setPower(device: Device, operation: "ON" | "OFF"): Promise<void> {
    return this.client.setPower(device, operation);
  }

  private async explainMark(device: Device): Promise<Failure | undefined> {
    const { host, inventory } = this.scope;
    const mark = getMark(device);
    const owner = (await inventory.list()).find((other) => mark && other.device?.marks?.includes(mark));
    if (owner) return explainListedTwice(owner.access.provider);
    if (isTakeover(host)) return undefined;
    return {
      reason: "MarkMismatch",
      message: `its mark in BCM is not the one in its record, so it may be in use. The record was lost or restored, or another install lists it. ${HOW_TO_WIPE}`,
    };
  }
}

/** For a host that is neither listed nor allocated. It undoes the record's own changes, and neither powers nor wipes. */
export async function releaseDevice(scope: HostScope): Promise<void> {
  const { host, inventory } = scope;
  const providers = await inventory.client.list(NodeProviders, {
    fieldSelector: `metadata.name=${host.access.provider}`,
  });
  // The cache may be behind, or the provider restored without its status.
  if (findListing(providers, host.metadata.name, undefined)) return;
  const client = await connect(scope);
  const device = await client.getDevice(host.access.name);
  if (device && device.uuid === host.device?.uuid && getMark(device) && hasKnownMark(host, device))
    await client.updateDevice(device, undoChanges(device));
  await inventory.remove(host);
}

async function connect({ host, inventory, signal }: HostScope): Promise<BcmClient> {
  const { bcm } = host.access;
  if (!bcm) throw new Error(`${host.access.name} is no host of BCM`);
  return new BcmClient(bcm, await readCredentials(inventory, bcm), signal);
}

function hasKnownMark({ device: known }: Host, device: Device): boolean {
  return (known?.marks ?? [""]).includes(getMark(device));
}

/** Only the operator's annotation starts a re-image with no mark in the record. */
function isTakeover({ state, device }: Host): boolean {
  return state === "Reimaging" && !device?.marks;
}

function explainListedTwice(provider: string): Failure {
  return { reason: "HostListedTwice", message: `NodeProvider ${provider} has it too. Remove it from one of them.` };
}

function throwIfAny(problem: Failure | undefined): void {
  if (problem) throw new HostError(problem.reason, problem.message);
}
