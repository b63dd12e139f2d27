import * as z from "zod";
import { commonStatus } from "../conditions.ts";
import { API_VERSION } from "../label-keys.ts";
import type { KubeObject } from "../objects.ts";
import { clusterScoped } from "../resource.ts";
import type { Definition } from "./definition.ts";

const spec = z.object({
  providerRef: z.string().describe("For information. The provider that is used comes from the host's configuration."),
});

const status = commonStatus.extend({
  revision: z
    .string()
    .optional()
    .describe("Changes when new machines would be built differently. Karpenter then looks for drift."),
});

export interface MachineClass extends KubeObject {
  spec: z.infer<typeof spec>;
  status?: z.infer<typeof status>;
}

export const MachineClasses = clusterScoped<MachineClass>(API_VERSION, "MachineClass", "machineclasses");

export const machineClassDefinition: Definition = {
  resource: MachineClasses,
  description: "Karpenter's NodeClass for one configured pool, whose name it has.",
  spec,
  status,
  columns: { Provider: ".spec.providerRef" },
};
