import { configSchema } from "@nodeyard/config/vm-provider";
import { describeRemainingMachines, serveClaims } from "@nodeyard/provider";
import { runService } from "@nodeyard/service";
import { CLAIM_DEFINITIONS } from "@nodeyard/types";
import { VmBackEnd } from "./back-end.ts";

await runService({
  name: "vm-provider",
  summary: "builds the machines of MachineClaims as VMs on KubeVirt or Harvester",
  schema: configSchema,
  definitions: CLAIM_DEFINITIONS,
  beforeUninstall: (install) => describeRemainingMachines(install, "vm-provider", ["kubeVirt", "harvester"]),
  wire(service, { gracePeriod, slowBootAfter }) {
    serveClaims(service, "vm-provider", (host, signal) => {
      const { log, flags } = service;
      const backEnd = new VmBackEnd({ host, namespace: flags.namespace, log, signal }, gracePeriod, slowBootAfter);
      return { kubeVirt: backEnd, harvester: backEnd };
    });
  },
});
