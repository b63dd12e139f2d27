import { configSchema } from "@nodeyard/config/metal-provider";
import { describeRemainingMachines, serveClaims } from "@nodeyard/provider";
import { runService } from "@nodeyard/service";
import { CLAIM_DEFINITIONS, ConfigMaps } from "@nodeyard/types";
import { MetalBackEnd } from "./back-end.ts";
import { createHostController } from "./hosts/controller.ts";
import { Inventory } from "./hosts/inventory.ts";
import { HostLabel } from "./hosts/record.ts";

await runService({
  name: "metal-provider",
  summary: "allocates existing machines to MachineClaims, over SSH",
  schema: configSchema,
  definitions: CLAIM_DEFINITIONS,
  beforeUninstall: (install) => describeRemainingMachines(install, "metal-provider", ["ssh", "bcm"]),
  wire(service, { checkInterval }) {
    const { log, metrics } = service;
    const { namespace } = service.flags;
    const records = service.cache(service.host, ConfigMaps, { namespace, labelSelector: HostLabel.state });
    serveClaims(service, "metal-provider", (host, signal, providers) => {
      const inventory = new Inventory(host, namespace);
      const controller = createHostController({
        namespace,
        inventory,
        records,
        providers,
        checkInterval,
        signal,
        log,
        metrics,
      });
      const backEnd = new MetalBackEnd(inventory, { records, controller });
      return { ssh: backEnd, bcm: backEnd };
    });
  },
});
