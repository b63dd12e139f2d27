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
    upstreamDefinition(resource, withStatus.includes(resource)),
  );
  await Promise.all(definitions.map((definition) => installDefinition(client, definition)));
}

/** The real one from the folder that NODEYARD_UPSTREAM_CRDS names, and else one that takes any object. */
function upstreamDefinition(resource: Resource<KubeObject>, hasStatus: boolean): CustomResourceDefinition {
  const { apiVersion, kind, plural, namespaced } = resource;
  const [group, name] = apiVersion.split("/");
  const folder = process.env.NODEYARD_UPSTREAM_CRDS;
  // KubeVirt publishes no file for instancetypes, which nodeyard only reads.
  if (folder && resource !== ClusterInstancetypes) {
    const text = readFileSync(join(folder, `${group}_${plural}.yaml`), "utf8");
    const { metadata, spec } = parse(text) as CustomResourceDefinition;
    return { metadata: { name: metadata.name }, spec };
  }
  const schema = { openAPIV3Schema: { type: "object", "x-kubernetes-preserve-unknown-fields": true } };
  const version = { name, served: true, storage: true, schema, subresources: hasStatus ? { status: {} } : {} };
  return {
    metadata: { name: `${plural}.${group}` },
    spec: { group, names: { kind, plural }, scope: namespaced ? "Namespaced" : "Cluster", versions: [version] },
  };
}
