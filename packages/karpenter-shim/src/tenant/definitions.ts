// The CRDs that the shim keeps in the tenant.
import { type Client, installDefinition } from "@nodeyard/kube";
import {
  buildCustomResourceDefinition,
  type CustomResourceDefinition,
  CustomResourceDefinitions,
  getRevision,
  GROUP,
  machineClassDefinition,
} from "@nodeyard/types";

/** The one in the bridge's go.mod. Karpenter's CRDs do not say which version they are of. */
export const KARPENTER_VERSION = "v1.15.2";

export function listTenantDefinitions(karpenterCrds: CustomResourceDefinition[]): CustomResourceDefinition[] {
  const revision = KARPENTER_VERSION.slice(1)
    .split(".")
    .reduce((sum, part) => 1000 * sum + Number(part), 0);
  const annotated = karpenterCrds.map((definition) => {
    const annotations = { ...definition.metadata.annotations, [`${GROUP}/revision`]: String(revision) };
    return { ...definition, metadata: { ...definition.metadata, annotations } };
  });
  return [...annotated, buildCustomResourceDefinition(machineClassDefinition)];
}

export async function installTenantDefinition(tenant: Client, definition: CustomResourceDefinition): Promise<void> {
  const stored = await tenant.get(CustomResourceDefinitions, definition.metadata);
  if (!stored || !isNewerBySchema(stored, definition)) await installDefinition(tenant, definition);
}

/** For a CRD that something else has upgraded, whose revision says nothing: it has all of our fields, and more. */
export function isNewerBySchema(stored: CustomResourceDefinition, ours: CustomResourceDefinition): boolean {
  if (![0, getRevision(ours)].includes(getRevision(stored))) return false;
  const [theirFields, ourFields] = [new Set(listFields(stored)), listFields(ours)];
  return theirFields.size > ourFields.length && ourFields.every((field) => theirFields.has(field));
}

interface Schema {
  properties?: Record<string, Schema>;
  items?: Schema;
}

function listFields({ spec }: CustomResourceDefinition): string[] {
  const walk = (path: string, { properties = {}, items }: Schema = {}): string[] => [
    path,
    ...Object.entries(properties).flatMap(([name, field]) => walk(`${path}.${name}`, field)),
    ...(items ? walk(`${path}[]`, items) : []),
  ];
  const versions = spec.versions as { name: string; schema?: { openAPIV3Schema?: Schema } }[];
  return versions.flatMap(({ name, schema }) => walk(name, schema?.openAPIV3Schema));
}
