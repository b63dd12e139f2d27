import { readFileSync } from "node:fs";
import { join } from "node:path";
import { type Client, installDefinition } from "@nodeyard/kube";
import { ClusterInstancetypes, type CustomResourceDefinition, type KubeObject, type Resource } from "@nodeyard/types";
import { parse } from "yaml";

type Kinds = Resource<KubeObject>[];

/** Installs other projects' CRDs: `withStatus` have a status subresource, and the others do not. */
export async function installUpstream(
  client: Client,
  { withStatus, without }: { withStatus: Kinds; without: Kinds },
): Promise<void> {
  const definitions = [...withStatus, ...without].map((resource) =>
    buildUpstreamDefinition(resource, withStatus.includes(resource)),
  );
  await Promise.all(definitions.map((definition) => installDefinition(client, definition)));
}

const parsed = new Map<string, CustomResourceDefinition>();

/** They are most of a large CRD, and cost an API server seconds. */
export function withoutDescriptions(definition: unknown): CustomResourceDefinition {
  const text = JSON.stringify(definition, (key, value: unknown) =>
    key === "description" && typeof value === "string" ? undefined : value,
  );
  return JSON.parse(text) as CustomResourceDefinition;
}

/** The real one from the folder that NODEYARD_UPSTREAM_CRDS names, and else one that takes any object. */
function buildUpstreamDefinition(resource: Resource<KubeObject>, hasStatus: boolean): CustomResourceDefinition {
  const { apiVersion, kind, plural, namespaced } = resource;
  const [group, name] = apiVersion.split("/");
  const folder = process.env.NODEYARD_UPSTREAM_CRDS;
  // KubeVirt publishes no file for instancetypes and preferences.
  if (folder && apiVersion !== ClusterInstancetypes.apiVersion) {
    const file = join(folder, `${group}_${plural}.yaml`);
    const { metadata, spec } = parsed.get(file) ?? withoutDescriptions(parse(readFileSync(file, "utf8")));
    parsed.set(file, { metadata, spec });
    return { metadata: { name: metadata.name }, spec };
  }
  const schema = { openAPIV3Schema: { type: "object", "x-kubernetes-preserve-unknown-fields": true } };
  const version = { name, served: true, storage: true, schema, subresources: hasStatus ? { status: {} } : {} };
  return {
    metadata: { name: `${plural}.${group}` },
    spec: { group, names: { kind, plural }, scope: namespaced ? "Namespaced" : "Cluster", versions: [version] },
  };
}
