// Release 0.1 built VMs whose eviction strategy lets a drain shut them down, and an instance's strategy is immutable.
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

/**
 * Returns whether a drain will wait for the instance. A drain that cannot be observed is not blocked, as it would never
 * end.
 */
export async function ensureDrainProtection(
  client: Client,
  vm: VirtualMachine,
  { spec: { evictionStrategy } }: VirtualMachineInstance,
  canSeeDrains: boolean,
): Promise<boolean> {
  if (evictionStrategy === "External" || evictionStrategy === "LiveMigrate") return true;
  return canSeeDrains && ensureDisruptionBudget(client, vm);
}

/** The VM owns the budget. A migration evicts nothing, so the budget never blocks one. Returns false if forbidden. */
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
