// A NodeProvider's spec.clusterAPI.
import * as z from "zod";
import { nodeType, nodeTypes } from "./node-type.ts";

export const clusterApiSchema = z.object({
  clusterRef: z.object({ cluster: z.string(), namespace: z.string() }),
  infrastructureMachineTemplate: z.looseObject({}).optional(),
  nodeTypes: nodeTypes(nodeType),
});
