// The flags of vCluster's syncer up to v0.19, read as Go's pflag does. node-syncer's chart does the same.
import { parseSelector, parseToleration, type Selector, type Toleration } from "@nodeyard/types";

/** A boolean is undefined when no flag sets it. */
export interface SyncerFlags {
  hasRealNodes?: boolean;
  syncsAllNodes?: boolean;
  enforcesSelector?: boolean;
  isMultiNamespace?: boolean;
  selector?: Selector;
  tolerations: Toleration[];
  targetNamespace?: string;
}

export const SYNC_BACK_MESSAGE =
  "would write a tenant's changes to the host's nodes, which nodeyard never does. Remove it.";

/** Reads the flags that concern nodes, and ignores the others. */
export function parseSyncerFlags(args: string[]): SyncerFlags {
  const readValues = (flag: string, fallback: (next?: string) => string | undefined = (next) => next): string[] =>
    args.flatMap((arg, index) => {
      const [match, value = fallback(args[index + 1])] = new RegExp(`^--${flag}(?:[= ](.*))?$`, "s").exec(arg) ?? [];
      if (!match) return [];
      if (value === undefined) throw new Error(`--${flag} has no value. Write --${flag}=VALUE.`);
      return [value];
    });
  const readList = (flag: string): string[] =>
    readValues(flag).flatMap((list) =>
      list
        .split(",")
        .map((item) => item.trim())
        .filter(Boolean),
    );
  const readBoolean = (flag: string): boolean | undefined => {
    const value = readValues(flag, () => "true").at(-1);
    if (value === undefined) return undefined;
    if (!/^(1|t|true|0|f|false)$/i.test(value)) throw new Error(`--${flag} cannot be "${value}". Write true or false.`);
    return /^[1t]/i.test(value);
  };

  if (readBoolean("sync-node-changes")) throw new Error(`--sync-node-changes ${SYNC_BACK_MESSAGE}`);
  const controllers = readList("sync");
  const asksForRealNodes = controllers.includes("nodes") || readBoolean("fake-nodes") === false;
  const selector = readValues("node-selector").at(-1);
  return {
    hasRealNodes: controllers.includes("-nodes") ? false : asksForRealNodes || undefined,
    syncsAllNodes: readBoolean("sync-all-nodes"),
    enforcesSelector: readBoolean("enforce-node-selector"),
    isMultiNamespace: readBoolean("multi-namespace-mode"),
    selector: selector === undefined ? undefined : parseSelector(selector),
    tolerations: readList("enforce-toleration").map(parseToleration),
    targetNamespace: readValues("target-namespace").at(-1),
  };
}
