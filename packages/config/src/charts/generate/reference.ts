// The reference pages, from the schemas that check what users write.
import { machineClassDefinition, toStructuralSchema } from "@nodeyard/types";
import * as z from "zod";
import { chartValues } from "../../common/chart-values.ts";
import { isForeignField, type JsonSchema } from "../../json-schema.ts";
import { UNSUPPORTED_KEYS } from "../../tenant-cluster/unsupported-keys.ts";
import { CHARTS, HOST_DEFINITIONS } from "../charts.ts";

const TYPE_NAMES: Record<string, string> = {
  string: "text",
  integer: "number",
  boolean: "true or false",
  array: "list",
  object: "map",
};

function describeType(schema: JsonSchema): string {
  if (schema["x-kubernetes-int-or-string"]) return "quantity";
  if (schema.enum)
    return schema.enum
      .filter((value) => value !== "")
      .map((value) => `\`${String(value)}\``)
      .join(", ");
  const types = new Set(
    schema.anyOf?.flatMap((choice) => describeType(choice).split(", ")) ??
      [schema.type ?? "any"].flat().map((type) => TYPE_NAMES[type] ?? type),
  );
  types.delete("null");
  // Such a value is read as text, however it is written.
  if (types.has("text")) for (const type of ["number", "true or false"]) types.delete(type);
  return [...types].join(", ");
}

function collectRows(schema: JsonSchema, path: string, rows = new Map<string, string>()): Map<string, string> {
  for (const [name, field] of Object.entries(schema.properties ?? {})) {
    if (isForeignField(field)) continue;
    const key = path ? `${path}.${name}` : name;
    const written = JSON.stringify(field.default);
    const fallback = schema.required?.includes(name)
      ? "required"
      : ["{}", "[]", '""', undefined].includes(written)
        ? ""
        : `\`${written}\``;
    const cells = [`\`${key}\``, describeType(field), fallback, field.description ?? ""];
    if (!rows.has(key)) rows.set(key, `| ${cells.map((cell) => cell.replaceAll("|", "\\|")).join(" | ")} |\n`);
    // A selector's forms are the same everywhere, and the manual has them once.
    if (!field.anyOf?.some((choice) => choice.properties?.matchLabels)) collectRows(field, key, rows);
  }
  if (schema.items) collectRows(schema.items, `${path}[]`, rows);
  for (const choice of schema.anyOf ?? []) collectRows(choice, path, rows);
  return rows;
}

export function renderSection(title: string, schema: JsonSchema, omitted: string[] = []): string {
  const properties = Object.fromEntries(
    Object.entries(schema.properties ?? {}).filter(([name]) => !omitted.includes(name)),
  );
  const rows = [...collectRows({ ...schema, properties }, "").values()].join("");
  return `\n## ${title}\n\n${schema.description ? `${schema.description}\n\n` : ""}| Key | Kind | Default | Meaning |\n| --- | --- | --- | --- |\n${rows}`;
}

function renderUnsupportedKeys(): string {
  const rows = Object.entries(UNSUPPORTED_KEYS).map(([path, { advice }]) => `| \`${path}\` | ${advice} |\n`);
  return `\n### Keys that tenant-cluster refuses\n\nEach may be empty, have vCluster's default, or be in a section that is switched off.\n\n| Key | Cause and fix |\n| --- | --- |\n${rows.join("")}`;
}

export function renderValuesReference(): string {
  const toJsonSchema = (schema: z.ZodType): JsonSchema => z.toJSONSchema(schema, { io: "input" }) as JsonSchema;
  const common = Object.keys(chartValues);
  return [
    "# Values\n\nThe defaults are those of a service's config file. A chart's `values.yaml` has the few that differ. [Running a service](../services.md#config-files) has the forms of selectors, tolerations and durations.\n",
    renderSection("Every service's chart", toJsonSchema(z.object(chartValues)), ["library"]),
    ...Object.entries(CHARTS).map(([name, { schema, passedKeys = [] }]) =>
      renderSection(name, toJsonSchema(schema), [...common, ...passedKeys]),
    ),
    renderUnsupportedKeys(),
  ].join("");
}

export function renderResourceReference(): string {
  const sections = [...HOST_DEFINITIONS, machineClassDefinition].map(({ resource, description, spec, status }) =>
    renderSection(
      resource.kind,
      toStructuralSchema(z.object({ spec, status: status.optional() }).describe(description)) as JsonSchema,
    ),
  );
  return `# Resources\n\nAll are in \`nodeyard.dev/v1alpha1\`. MachineClasses are in the tenant, and the others on the host.\n${sections.join("")}`;
}
