import { UsageError } from "@nodeyard/config";
import type { ObjectRef } from "@nodeyard/types";

/** The cluster that was asked lacks the object, so another may have it. */
export class MissingObjectError extends UsageError {
  constructor(kind: string, { namespace, name }: ObjectRef) {
    const where = namespace ? ` in the namespace ${namespace}. Check --namespace, and` : ". Check";
    super(`There is no ${kind} ${name}${where} --tenant or --tenant-kubeconfig.`);
  }
}
