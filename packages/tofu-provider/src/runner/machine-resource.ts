// Which of a module's resources is its machine, and what its attributes mean.
import type { Attributes, State, StateResource } from "./state.ts";

/** An output of a node module: the address of the resource that is its machine. */
export const RESOURCE_OUTPUT = "machine_resource";

interface MachineType {
  /** Filled with the attributes, it is the ID that the cloud's own controller gives the machine's Node. */
  providerId?: string;
  /** An attribute, and its values for a machine that is off. */
  stopped?: [string, string[]];
  /** The plugin reads it from the project that its state names, whatever the credentials. */
  hasOwnAddress?: boolean;
  /** False if the attributes do not say, as with an older plugin. */
  isOnDemand?(attributes: Attributes): boolean;
}

const GCE: MachineType = {
  providerId: "gce://{project}/{zone}/{name}",
  stopped: ["current_status", ["TERMINATED", "STOPPED"]],
  hasOwnAddress: true,
  isOnDemand({ scheduling }) {
    const [first] = (scheduling ?? []) as Attributes[];
    return first?.provisioning_model === "STANDARD" && first.preemptible === false;
  },
};
/** These resources do not show the power state. */
const AZURE: MachineType = { providerId: "azure://{id}", isOnDemand: ({ priority }) => priority === "Regular" };

const MACHINE_TYPES: Partial<Record<string, MachineType>> = {
  aws_instance: {
    providerId: "aws:///{availability_zone}/{id}",
    stopped: ["instance_state", ["stopped"]],
    isOnDemand: ({ instance_lifecycle: lifecycle }) => lifecycle === "",
  },
  google_compute_instance: GCE,
  google_compute_instance_from_template: GCE,
  google_compute_instance_from_machine_image: GCE,
  azurerm_linux_virtual_machine: AZURE,
  azurerm_virtual_machine: AZURE,
  hcloud_server: { providerId: "hcloud://{id}", stopped: ["status", ["off"]] },
  openstack_compute_instance_v2: {
    providerId: "openstack:///{id}",
    stopped: ["power_state", ["shutoff", "shelved", "shelved_offloaded"]],
  },
};

export function getMachineType({ type }: StateResource): MachineType {
  return MACHINE_TYPES[type] ?? {};
}

/** The one that the module names, or else its only one of a known type. A text says why there is none. */
export function findMachineResource({ resources, outputs }: State): StateResource | string {
  const named = outputs[RESOURCE_OUTPUT];
  if (named) {
    const found = resources.find(({ address }) => address === named.value);
    return found ?? `The module's output ${RESOURCE_OUTPUT} is not the address of a resource in its state.`;
  }
  const [only, ...others] = resources.filter(({ type }) => MACHINE_TYPES[type]);
  if (only && others.length === 0) return only;
  return only ? "The module creates several machines." : "The module has no resource of a known type of machine.";
}

export function isStopped(machine: StateResource, current: Attributes): boolean {
  const [attribute = "", values = []] = getMachineType(machine).stopped ?? [];
  return values.some((value) => value === current[attribute]);
}

/** Undefined if its type has no known form, or an attribute is missing. */
export function formatNativeId(machine: StateResource): string | undefined {
  const read = (name: string): string => (typeof machine.attributes[name] === "string" ? machine.attributes[name] : "");
  const form = getMachineType(machine).providerId ?? "";
  const isComplete = [...form.matchAll(/\{(\w+)\}/g)].every(([, name = ""]) => read(name));
  return form && isComplete ? form.replace(/\{(\w+)\}/g, (_, name: string) => read(name)) : undefined;
}
