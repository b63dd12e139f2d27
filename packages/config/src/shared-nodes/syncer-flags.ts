// The flags of vCluster's syncer up to v0.19, read as Go's pflag does. node-syncer's chart does the same.
import { parseSelector, parseToleration, type Selector, type Toleration } from "@nodeyard/types";

/** A switch is undefined when no flag mentions it. */
export interface SyncerFlags {
  hasRealNodes?: boolean;
  syncsAllNodes?: boolean;
  enforcesSelector?: boolean;
  isMultiNamespace?: boolean;
  selector?: Selector;
  tolerations: Toleration[];
  targetNamespace?: string;
}

export const NEVER_ON_HOST =
  "would write a tenant's changes to the host's nodes, which nodeyard never does. Remove it.";

/** Reads the flags that concern nodes, and passes over the others. */
export function parseSyncerFlags(args: string[]): SyncerFlags {
  const valuesOf = (flag: string, bare: (next?: string) => string | undefined = (next) => next): string[] =>
    args.flatMap((arg, index) => {
      const [match, value = bare(args[index + 1])] = new RegExp(`^--${flag}(?:[= ](.*))?$`, "s").exec(arg) ?? [];
      if (!match) return [];
      if (value === undefined) throw new Error(`--${flag} has no value. Write --${flag}=VALUE.`);
      return [value];
    });
  const listOf = (flag: string): string[] =>
    valuesOf(flag).flatMap((list) =>
      list
        .split(",")
        .map((item) => item.trim())
        .filter(Boolean),
    );
  const switchOf = (flag: string): boolean | undefined => {
    const value = valuesOf(flag, () => "true").at(-1);
    if (value === undefined) return undefined;
    if (!/^(1|t|true|0|f|false)$/i.test(value)) throw new Error(`--${flag} cannot be "${value}". Write true or false.`);
    return /^[1t]/i.test(value);
  };

  if (switchOf("sync-node-changes")) throw new Error(`--sync-node-changes ${NEVER_ON_HOST}`);
  const controllers = listOf("sync");
  const asksForRealNodes = controllers.includes("nodes") || switchOf("fake-nodes") === false;
  const selector = valuesOf("node-selector").at(-1);
  return {
    hasRealNodes: controllers.includes("-nodes") ? false : asksForRealNodes || undefined,
    syncsAllNodes: switchOf("sync-all-nodes"),
    enforcesSelector: switchOf("enforce-node-selector"),
    isMultiNamespace: switchOf("multi-namespace-mode"),
    selector: selector === undefined ? undefined : parseSelector(selector),
    tolerations: listOf("enforce-toleration").map(parseToleration),
    targetNamespace: valuesOf("target-namespace").at(-1),
  };
}
