import { configSchema } from "@nodeyard/config/karpenter-shim";
import { runService } from "@nodeyard/service";
import { CLAIM_DEFINITIONS } from "@nodeyard/types";
import { findBridge } from "./bridge/process.ts";
import { createHostInformers } from "./informers.ts";
import { runLeader } from "./leader.ts";
import { createShimMetrics } from "./metrics.ts";
import { LeaderReadiness } from "./readiness.ts";
import { resolveSettings } from "./settings.ts";
import { findUninstallBlocker } from "./uninstall.ts";

await runService({
  name: "karpenter-shim",
  summary: "runs Karpenter for one tenant, and turns its claims into machines",
  schema: configSchema,
  definitions: CLAIM_DEFINITIONS,
  beforeUninstall: (install, config) => findUninstallBlocker(install, resolveSettings(config, install.flags.namespace)),
  wire(service, config) {
    const settings = resolveSettings(config, service.flags.namespace);
    const shimMetrics = createShimMetrics(service.metrics, settings);
    const shim = {
      service,
      settings,
      bridgeProgram: findBridge(),
      hostInformers: createHostInformers(service, settings),
      shimMetrics,
      readiness: new LeaderReadiness(service, shimMetrics.blocked),
    };
    service.lead(`karpenter-shim-${settings.tenant}`, (term) => {
      shimMetrics.pools.followHost(shim.hostInformers, term.signal);
      return runLeader(shim, term);
    });
  },
});
