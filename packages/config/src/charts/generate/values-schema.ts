import * as z from "zod";
import { POD_ALIASES } from "../../common/helm-keys.ts";
import { OWN_SECTIONS } from "../../tenant-cluster/schema.ts";

const NULLABLE_KEYS = ["sync", "syncer", "nodeSelector", "tolerations", ...Object.keys(POD_ALIASES), ...OWN_SECTIONS];

/** The content of a chart's values.schema.json. */
export function buildValuesSchema(values: z.ZodType): z.core.JSONSchema.JSONSchema {
  const schema = z.toJSONSchema(values, { target: "draft-7", io: "input" });
  for (const key of NULLABLE_KEYS) allowNull(schema.properties?.[key]);
  return schema;
}

/** Helm keeps a key without a value, such as an `extraArgs:` whose entries are commented out. vCluster takes it as unset. */
function allowNull(schema: z.core.JSONSchema._JSONSchema | undefined): void {
  if (typeof schema !== "object") return;
  if (schema.type) Object.assign(schema, { type: [...new Set([schema.type, "null"].flat())] });
  if (!schema.anyOf?.some(({ type }) => type === "null")) schema.anyOf?.push({ type: "null" });
  if (schema.enum) schema.enum = [...schema.enum, null];
  Object.values(schema.properties ?? {}).forEach(allowNull);
}
