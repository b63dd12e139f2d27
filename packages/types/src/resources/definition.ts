import * as z from "zod";
import { GROUP } from "../label-keys.ts";
import type { CustomResourceDefinition, KubeObject } from "../objects.ts";
import type { Resource } from "../resource.ts";

export type JsonSchema = Record<string, unknown> & { properties?: Record<string, JsonSchema> };

export interface Definition {
  resource: Resource<KubeObject>;
  description: string;
  spec: z.ZodType;
  status: z.ZodType;
  initialStatus?: object;
  /** Printer columns, from heading to JSON path. Phase, age and message are always shown. */
  columns: Record<string, string>;
  /** Printer columns between the age and the message. */
  laterColumns?: { name: string; type: "string" | "date"; jsonPath: string }[];
}

/** Raise it with every change to a CRD. An install replaces only CRDs of its own revision or a lower one. */
export const DEFINITIONS_REVISION = 6;
const REVISION = `${GROUP}/revision`;

export function getRevision({ metadata }: CustomResourceDefinition): number {
  return Number(metadata.annotations?.[REVISION]) || 0;
}

export function buildCustomResourceDefinition(definition: Definition): CustomResourceDefinition {
  const { resource, description, spec, initialStatus, columns, laterColumns = [] } = definition;
  const { kind, plural } = resource;
  const status = initialStatus ? definition.status.prefault(initialStatus) : definition.status.optional();
  const column = ([name, jsonPath]: [string, string]): object => ({ name, type: "string", jsonPath });
  const version = {
    name: resource.apiVersion.split("/")[1],
    served: true,
    storage: true,
    subresources: { status: {} },
    additionalPrinterColumns: [
      ...Object.entries({ ...columns, Phase: ".status.phase" }).map(column),
      { name: "Age", type: "date", jsonPath: ".metadata.creationTimestamp" },
      ...laterColumns,
      column(["Message", ".status.message"]),
    ],
    schema: { openAPIV3Schema: toStructuralSchema(z.object({ spec, status }).describe(description)) },
  };
  return {
    apiVersion: "apiextensions.k8s.io/v1",
    kind: "CustomResourceDefinition",
    metadata: { name: `${plural}.${GROUP}`, annotations: { [REVISION]: String(DEFINITIONS_REVISION) } },
    spec: {
      group: GROUP,
      names: { kind, listKind: `${kind}List`, plural, singular: kind.toLowerCase(), categories: ["nodeyard"] },
      scope: resource.namespaced ? "Namespaced" : "Cluster",
      versions: [version],
    },
  };
}

/** Converts a zod schema to the subset of OpenAPI that the API server accepts. */
export function toStructuralSchema(schema: z.ZodType): JsonSchema {
  return restrictToStructural(z.toJSONSchema(schema, { target: "openapi-3.0", io: "input" }) as JsonSchema);
}

function restrictToStructural(schema: JsonSchema): JsonSchema {
  const { additionalProperties, properties, items, anyOf, oneOf, ...result } = schema;
  if (result.minimum === Number.MIN_SAFE_INTEGER) delete result.minimum;
  if (result.maximum === Number.MAX_SAFE_INTEGER) delete result.maximum;
  if ((anyOf || oneOf) && !result["x-kubernetes-int-or-string"]) {
    throw new Error("A CRD cannot hold a union. Use optional fields and a CEL rule.");
  }
  // The API server drops an empty map, and Helm 4 would take that for a conflict.
  if (properties && Object.keys(properties).length > 0) {
    result.properties = Object.fromEntries(
      Object.entries(properties).map(([name, field]) => [name, restrictToStructural(field)]),
    );
  }
  if (items) result.items = restrictToStructural(items as JsonSchema);
  if (additionalProperties) {
    if (Object.keys(additionalProperties).length === 0) result["x-kubernetes-preserve-unknown-fields"] = true;
    else result.additionalProperties = restrictToStructural(additionalProperties as JsonSchema);
  }
  return result;
}

/** A rule that the API server enforces. `.refine()` would vanish from the CRD. */
export function celRule(rule: string, message: string): Record<string, unknown> {
  return { "x-kubernetes-validations": [{ rule, message }] };
}

/** A CRD cannot say "text or a map", so the service that reads such a field checks it. */
export const anyValue = z.unknown().meta({ "x-kubernetes-preserve-unknown-fields": true });

export const quantitySchema = z.union([z.int(), z.string()]).meta({
  "x-kubernetes-int-or-string": true,
  pattern: String.raw`^([0-9]{1,20}(\.[0-9]{0,20})?|\.[0-9]{1,20})([KMGTPE]i|[numkMGTPE]|[eE][-+]?[0-9]{1,2})?$`,
});

export const resourceListSchema = z.record(z.string(), quantitySchema);

export const durationSchema = z.string().regex(/^([0-9]{1,6}(\.[0-9]+)?(ms|s|m|h))+$/);
