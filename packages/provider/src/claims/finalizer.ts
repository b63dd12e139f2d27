import { type BackEndKind, BUILT_IN_KINDS, GROUP } from "@nodeyard/types";

/** It names the back end, so that a machine can be destroyed after its NodeProvider has been deleted. */
export function getFinalizerName({ kind }: { kind: BackEndKind }): string {
  return `${GROUP}/${kind.toLowerCase()}-machine`;
}

export function isMachineFinalizer(finalizer: string): boolean {
  const isCustom = finalizer.startsWith(`${GROUP}/custom.`);
  return isCustom || BUILT_IN_KINDS.some((kind) => getFinalizerName({ kind }) === finalizer);
}
