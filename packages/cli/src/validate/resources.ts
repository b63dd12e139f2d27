// Validates one of nodeyard's resources as the API server would, and a policy also as the webhook would.
import { evaluate } from "@marcbachmann/cel-js";
import {
  describeUnknownKey,
  findClosest,
  getTextPaths,
  type KeyPath,
  memoize,
  type Problem,
  type TextPath,
  validateConfig,
} from "@nodeyard/config";
import { HOST_DEFINITIONS } from "@nodeyard/config/charts";
import { policyRules } from "@nodeyard/config/placement-webhook";
import {
  API_VERSION,
  type Definition,
  field,
  GROUP,
  type JsonSchema,
  machineClassDefinition,
  PlacementPolicies,
  toStructuralSchema,
} from "@nodeyard/types";
import * as z from "zod";

const DEFINITIONS = [...HOST_DEFINITIONS, machineClassDefinition];
const KINDS = DEFINITIONS.map(({ resource }) => resource.kind);

const stringMap = z.record(z.string(), z.string()).optional();
const metadata = z.looseObject({
  name: z
    .string()
    .max(253)
    .regex(/^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$/, 'is not a name. Use lower-case letters, digits, "-" and ".".'),
  labels: stringMap,
  annotations: stringMap,
});

/** Built once, because a file may hold thousands of resources. */
const buildSchemas = memoize(({ resource, spec }: Definition) => {
  const schema = z.object({
    apiVersion: z.literal(API_VERSION),
    kind: z.string(),
    metadata,
    spec,
    status: z.looseObject({}).optional(),
  });
  const textPaths = getTextPaths(
    z.object({ metadata, spec: resource === PlacementPolicies ? policyRules.schema : spec }),
  );
  return { schema, structure: toStructuralSchema(schema), textPaths };
});

export function isNodeyardResource({ apiVersion, kind }: Record<string, unknown>): boolean {
  return String(apiVersion).startsWith(GROUP) || KINDS.includes(String(kind));
}

export function validateResource(object: Record<string, unknown>): Problem[] {
  const definition = DEFINITIONS.find(({ resource }) => resource.kind === object.kind);
  if (!definition) {
    return [
      {
        path: ["kind"],
        message: `is not one of nodeyard's. Write ${findClosest(String(object.kind), KINDS) ?? `one of ${KINDS.join(", ")}`}.`,
      },
    ];
  }
  const { schema, structure } = buildSchemas(definition);
  const problems = [...validateConfig(object, { schema }).problems, ...checkCrdRules(schema, structure, object, [])];
  if (problems.length > 0 || definition.resource !== PlacementPolicies) return problems;
  return validateConfig(object.spec, policyRules).problems.map(({ path, message }) => ({
    path: ["spec", ...path],
    message,
  }));
}

export function getResourceTextPaths({ kind }: Record<string, unknown>): TextPath[] {
  const definition = DEFINITIONS.find(({ resource }) => resource.kind === kind);
  return definition ? buildSchemas(definition).textPaths : [];
}

/** What a CRD requires beyond its zod schema: no unknown key, no name twice in a list, and its CEL rules. */
function checkCrdRules(root: z.ZodType, schema: JsonSchema, value: unknown, path: KeyPath): Problem[] {
  if (schema["x-kubernetes-int-or-string"]) return checkQuantity(value, path);
  if (!value || typeof value !== "object") return [];
  const violations = checkCelRules(schema, value).map((message) => ({ path, message }));
  if (Array.isArray(value)) {
    const items = (schema.items ?? {}) as JsonSchema;
    return [
      ...violations,
      ...checkListMapKeys(schema, value, path),
      ...value.flatMap((item, index) => checkCrdRules(root, items, item, [...path, index])),
    ];
  }
  const { properties, additionalProperties } = schema;
  const nested = Object.entries(value).flatMap(([key, member]): Problem[] => {
    const known =
      properties && Object.hasOwn(properties, key) ? properties[key] : (additionalProperties as JsonSchema | undefined);
    if (known) return checkCrdRules(root, known, member, [...path, key]);
    if (!properties || schema["x-kubernetes-preserve-unknown-fields"]) return [];
    return [{ path: [...path, key], message: `is not a known key. ${describeUnknownKey(root, path, key)}` }];
  });
  return [...violations, ...nested];
}

function checkQuantity(value: unknown, path: KeyPath): Problem[] {
  const { problems } = validateConfig({ [String(path.at(-1))]: value }, { schema: field.resources });
  return problems.map(({ message }) => ({ path, message }));
}

function checkCelRules(schema: JsonSchema, value: object): string[] {
  const rules = (schema["x-kubernetes-validations"] ?? []) as { rule: string; message: string }[];
  const self: unknown = rules.length > 0 && JSON.parse(JSON.stringify(value));
  const isSatisfied = (rule: string): boolean => {
    try {
      return evaluate(rule, { self, oldSelf: self }) === true;
    } catch {
      // A value of the wrong type, which the schema reports.
      return true;
    }
  };
  return rules.flatMap(({ rule, message }) => (isSatisfied(rule) ? [] : message));
}

function checkListMapKeys(schema: JsonSchema, items: unknown[], path: KeyPath): Problem[] {
  const [key] = (schema["x-kubernetes-list-map-keys"] ?? []) as string[];
  if (!key) return [];
  const seen = new Set<unknown>();
  return items.flatMap((item, index) =>
    seen.size === seen.add((item as Record<string, unknown> | null)?.[key]).size
      ? { path: [...path, index, key], message: "is taken by an earlier entry. Rename one." }
      : [],
  );
}
