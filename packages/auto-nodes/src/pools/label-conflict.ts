import type { Pool } from "@nodeyard/config/karpenter-shim";
import { CAPACITY_TYPE_LABEL } from "@nodeyard/types";
import type { MachineType } from "./machine-type.ts";
import { DEPRECATED_LABELS } from "./properties.ts";

/** Karpenter takes a pool's nodeLabels as requirements too, and launches nothing if every type has another value for one. */
export function findLabelConflict({ nodeLabels }: Pool, types: MachineType[]): string | undefined {
  let remaining = types;
  for (const [key, value] of Object.entries(nodeLabels)) {
    const currentKey = DEPRECATED_LABELS.get(key);
    const isAllowed = ({ labels }: MachineType): boolean =>
      labels.get(currentKey ?? key)?.includes(value) ?? !currentKey;
    if (key !== CAPACITY_TYPE_LABEL) remaining = remaining.filter(isAllowed);
    if (remaining.length === 0) {
      const fix = `Remove it, or set ${currentKey ?? key} in the pool's properties.`;
      return `The pool's nodeLabels have ${key}=${value}, which none of its node types allows. ${fix}`;
    }
  }
  return undefined;
}
