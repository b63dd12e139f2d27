import type { Config } from "@nodeyard/config/placement-webhook";
import type { HookContext } from "@nodeyard/service";
import { CONFIGURATIONS, getConfigurationName } from "./registration/names.ts";

/** Helm would remove the Service first, and no pod could be created meanwhile. */
export async function unregister({ host, flags }: HookContext, { name }: Config): Promise<void> {
  // The validating hook denies what the mutating one has not seen, so it goes first.
  for (const resource of CONFIGURATIONS.toReversed())
    await host.delete(resource, { name: getConfigurationName(name, flags.namespace) });
}
