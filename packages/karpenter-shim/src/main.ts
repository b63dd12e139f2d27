import { configSchema } from "@nodeyard/config/karpenter-shim";
import { runService } from "@nodeyard/service";
import { CLAIM_DEFINITIONS } from "@nodeyard/types";
import { Blockage } from "./blockage.ts";
import { findBridge } from "./bridge/process.ts";
import { hostCaches } from "./context.ts";
import { instrumentsOf } from "./instruments.ts";
import { lead } from "./lead.ts";
import { settingsOf } from "./settings.ts";
import { machinesInUse } from "./uninstall.ts";

await runService({
  name: "karpenter-shim",
  summary: "runs Karpenter for one tenant, and turns its claims into machines",
  schema: configSchema,
  definitions: CLAIM_DEFINITIONS,
  beforeUninstall: (install, config) => machinesInUse(install, settingsOf(config, install.flags.namespace)),
  wire(service, config) {
    const settings = settingsOf(config, service.flags.namespace);
    const instruments = instrumentsOf(service.metrics);
    const shim = {
      service,
      settings,
      bridge: findBridge(),
      caches: hostCaches(service, settings),
      instruments,
      blockage: new Blockage(service, instruments),
    };
    service.lead(`karpenter-shim-${settings.tenant}`, (term) => lead(shim, term));
  },
});
