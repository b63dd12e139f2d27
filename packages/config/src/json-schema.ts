/** The part of JSON Schema that we read from zod's output. */
export interface JsonSchema {
  type?: string | string[];
  description?: string;
  default?: unknown;
  enum?: unknown[];
  not?: JsonSchema;
  required?: string[];
  properties?: Record<string, JsonSchema>;
  additionalProperties?: JsonSchema | boolean;
  items?: JsonSchema;
  anyOf?: JsonSchema[];
  "x-kubernetes-int-or-string"?: boolean;
  /** Our own mark, on a field that takes numbers: it takes any other text too. */
  takesWords?: boolean;
}

/** Whether a field is another program's key, which is in the schema only to be ignored or rejected. */
export function isForeignField(field: JsonSchema): boolean {
  return Object.keys(field).length === 0 || !!field.not;
}
