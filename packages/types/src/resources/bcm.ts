// A NodeProvider's spec.bcm.
import * as z from "zod";
import { nodeType, nodeTypes } from "./node-type.ts";

export const bcmSchema = z.object({
  endpoint: z.string(),
  secretRef: z.object({ name: z.string(), namespace: z.string().optional() }),
  nodeTypes: nodeTypes(nodeType.extend({ nodes: z.array(z.string()).optional() })),
});
