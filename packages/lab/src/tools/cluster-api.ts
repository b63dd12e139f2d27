import { readdir, readFile, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import type { CustomResourceDefinition, WebhookConfiguration } from "@nodeyard/types";
import { parse, parseAllDocuments } from "yaml";
import { withoutDescriptions } from "../stand-ins/upstream-definitions.ts";
import { ADD_ONS_MODULE, buildGoTool, getModuleDirectory, type GoTool, runGo } from "./go.ts";

export interface ClusterApiManifests {
  definitions: CustomResourceDefinition[];
  webhooks: WebhookConfiguration[];
}

const MANIFESTS = "manifests.json";

/** Cluster API's core controller. */
export const CLUSTER_API: GoTool = {
  name: "cluster-api",
  main: "sigs.k8s.io/cluster-api/core",
  cpuSeconds: 120,
  sharesWith: ADD_ONS_MODULE,
  addFiles: copyManifests,
};

/** With only its stored version: the others would need the conversion webhook. */
function parseDefinition(text: string): CustomResourceDefinition {
  const { metadata, spec } = withoutDescriptions(parse(text));
  const versions = (spec.versions as { storage: boolean }[]).filter(({ storage }) => storage);
  return { metadata: { name: metadata.name }, spec: { ...spec, versions } };
}

async function copyManifests(target: string): Promise<void> {
  const source = await runGo(getModuleDirectory(CLUSTER_API.name), "list", "-f={{.Dir}}", CLUSTER_API.main);
  const read = (...path: string[]): Promise<string> => readFile(join(source.trim(), "config", ...path), "utf8");
  const files = await readdir(join(source.trim(), "config/crd/bases"));
  const definitions = await Promise.all(files.map(async (file) => parseDefinition(await read("crd/bases", file))));
  const webhooks = parseAllDocuments(await read("webhook/manifests.yaml")).map(
    (each) => each.toJS() as WebhookConfiguration,
  );
  await writeFile(join(target, MANIFESTS), JSON.stringify({ definitions, webhooks }));
}

export async function obtainClusterApi(): Promise<ClusterApiManifests & { program: string }> {
  const program = await buildGoTool(CLUSTER_API);
  return { ...(JSON.parse(await readFile(join(dirname(program), MANIFESTS), "utf8")) as ClusterApiManifests), program };
}
