// Release 0.1 made VMs that KubeVirt lets a drain shut down, and an instance's strategy cannot be changed.
import { type Client, hasCode } from "@nodeyard/kube";
import {
  buildOwnerReference,
  LAUNCHER_LABELS,
  namespaced,
  NodeyardLabel,
  type VirtualMachine,
  type VirtualMachineInstance,
  VirtualMachines,
} from "@nodeyard/types";

const PodDisruptionBudgets = namespaced("policy/v1", "PodDisruptionBudget");

/** Gives whether a drain will wait for the instance. None is made to wait that cannot be seen, because it would never end. */
export async function ensureDrainProtection(
  client: Client,
  vm: VirtualMachine,
  { spec: { evictionStrategy } }: VirtualMachineInstance,
  canSeeDrains: boolean,
): Promise<boolean> {
  if (evictionStrategy === "External" || evictionStrategy === "LiveMigrate") return true;
  return canSeeDrains && ensureDisruptionBudget(client, vm);
}

/** A PodDisruptionBudget, which goes with the VM. Migrations do not evict, so it never holds one up. False if forbidden. */
async function ensureDisruptionBudget(client: Client, vm: VirtualMachine): Promise<boolean> {
  const { namespace, name } = vm.metadata;
  const ref = { namespace, name: `${name}-drain-first` };
  const matchLabels = { ...LAUNCHER_LABELS, [NodeyardLabel.claim]: name };
  try {
    if (await client.get(PodDisruptionBudgets, ref)) return true;
    await client.ensure(PodDisruptionBudgets, {
      metadata: { ...ref, ownerReferences: [buildOwnerReference(VirtualMachines, vm)] },
      spec: { minAvailable: 1, selector: { matchLabels } },
    });
    return true;
  } catch (error) {
    if (hasCode(error, 403)) return false;
    throw error;
  }
}
