import type { Client } from "@nodeyard/kube";
import { type ObjectRef, readSecretText, Secrets, toKey, type VirtualMachineInstance } from "@nodeyard/types";
import type { Hypervisor, Machine } from "../../machines/machine.ts";
import { getGuestResources, listClaimNames } from "./instance.ts";

/** The lab machines that boot in place of QEMU. */
export class Guests {
  private readonly machines = new Map<string, Machine>();
  /** By the name of a disk: the MAC address that cloud-init has written into the network config on it. */
  private readonly configuredMacs = new Map<string, string>();
  /** By the key of a VM: what a test has printed on its console. */
  private readonly printed = new Map<string, string>();

  constructor(
    private readonly client: Client,
    private readonly hypervisor: Hypervisor,
  ) {}

  get names(): string[] {
    return [...this.machines.values()].map(({ name }) => name);
  }

  has(ref: ObjectRef): boolean {
    return this.machines.has(toKey(ref));
  }

  /** Gives its address. It has none if its MAC address is not that of its disk's first boot. */
  async boot(instance: VirtualMachineInstance): Promise<string | undefined> {
    const { metadata, spec } = instance;
    const { address } = this.machines.get(toKey(metadata)) ?? (await this.start(instance));
    const [disk] = listClaimNames({ volumes: spec.volumes?.slice(0, 1) });
    if (!disk) return address;
    // Without a fixed address, each instance has another.
    const mac = spec.domain?.devices?.interfaces?.[0]?.macAddress ?? metadata.uid ?? "";
    if (!this.configuredMacs.has(disk)) this.configuredMacs.set(disk, mac);
    return this.configuredMacs.get(disk) === mac ? address : undefined;
  }

  print(ref: ObjectRef, text: string): void {
    this.printed.set(toKey(ref), `${this.printed.get(toKey(ref)) ?? ""}${text}\n`);
  }

  /** It only grows while the guest is on, so a guest has either a test's text or its own. */
  async readConsole(ref: ObjectRef): Promise<string> {
    return this.printed.get(toKey(ref)) ?? (await this.machines.get(toKey(ref))?.readConsole?.()) ?? "";
  }

  async switchOff(ref: ObjectRef): Promise<void> {
    await this.machines.get(toKey(ref))?.destroy();
    this.machines.delete(toKey(ref));
  }

  private async start({ metadata, spec }: VirtualMachineInstance): Promise<Machine> {
    const ref = spec.volumes?.find(({ cloudInitNoCloud }) => cloudInitNoCloud)?.cloudInitNoCloud?.secretRef;
    const secret = ref && (await this.client.get(Secrets, { ...ref, namespace: metadata.namespace }));
    if (ref && !secret) throw new Error(`the Secret ${ref.name} is missing`);
    const userdata = (secret && readSecretText(secret, "userdata")) ?? "";
    const name = spec.hostname ?? metadata.name;
    const machine = await this.hypervisor.boot({ name, resources: getGuestResources(spec), userdata });
    this.machines.set(toKey(metadata), machine);
    return machine;
  }
}
