import { configSchema } from "@nodeyard/config/capi-provider";
import { describeRemainingMachines, serveClaims } from "@nodeyard/provider";
import { runService } from "@nodeyard/service";
import { CLAIM_DEFINITIONS } from "@nodeyard/types";
import { CapiBackEnd } from "./back-end.ts";

await runService({
  name: "capi-provider",
  summary: "builds the machines of MachineClaims through the infrastructure providers of Cluster API",
  schema: configSchema,
  definitions: CLAIM_DEFINITIONS,
  beforeUninstall: (install) => describeRemainingMachines(install, "capi-provider", ["clusterAPI"]),
  wire(service, { provisionTimeout }) {
    const { log, flags } = service;
    serveClaims(service, "capi-provider", (host, signal) => ({
      clusterAPI: new CapiBackEnd({ host, namespace: flags.namespace, log, signal }, provisionTimeout),
    }));
  },
});
