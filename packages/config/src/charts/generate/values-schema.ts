import * as z from "zod";
import { POD_ALIASES } from "../../common/helm-keys.ts";

const NULLABLE_KEYS = ["sync", "syncer", "nodeSelector", "tolerations", ...Object.keys(POD_ALIASES)];

/** The content of a chart's values.schema.json. */
export function buildValuesSchema(values: z.ZodType): z.core.JSONSchema.JSONSchema {
  const schema = z.toJSONSchema(values, { target: "draft-7", io: "input" });
  for (const key of NULLABLE_KEYS) allowNull(schema.properties?.[key]);
  return schema;
}

/** Helm keeps a key without a value, such as an `extraArgs:` whose entries are commented out. vCluster takes it as unset. */
function allowNull(schema: z.core.JSONSchema._JSONSchema | undefined): void {
  if (typeof schema !== "object") return;
  if (schema.type) Object.assign(schema, { type: [schema.type, "null"].flat() });
  schema.anyOf?.push({ type: "null" });
  Object.values(schema.properties ?? {}).forEach(allowNull);
}
