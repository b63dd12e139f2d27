import { formatShortList, type HookContext } from "@nodeyard/service";
import { NodeEnvironments, toKey } from "@nodeyard/types";
import { INSTALL_LABEL } from "./context.ts";

/** An environment outlives its last machine, and nothing else would destroy it. */
export async function describeRemainingEnvironments({ host, flags }: HookContext): Promise<string | undefined> {
  const environments = await host.list(NodeEnvironments, { labelSelector: `${INSTALL_LABEL}=${flags.namespace}` });
  if (environments.length === 0) return undefined;
  const names = formatShortList(environments.map(({ metadata }) => toKey(metadata)));
  return `tofu-provider still has NodeEnvironments: ${names}. Delete them, and wait until they are gone.`;
}
