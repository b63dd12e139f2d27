// At each start, RKE2 up to 1.35 adds the cluster's settings to every HelmChart in its files, and rewrites those files.
import { isDeepStrictEqual } from "node:util";
import { isMap } from "@nodeyard/types";
import type { SchemaOptions } from "yaml";
import { type ManifestObject, parseObjects } from "./addons.ts";

/** With "false", RKE2 leaves a HelmChart alone. */
export const INJECT_ANNOTATION = "rke2.cattle.io/inject-cluster-config";

const INJECTED_KEYS = new Set(
  `clusterCIDR clusterCIDRv4 clusterCIDRv6 clusterDNS clusterDomain rke2DataDir serviceCIDR systemDefaultIngressClass
  prime.enabled systemDefaultRegistry cattle.systemDefaultRegistry`
    .split(/\s+/)
    .map((key) => `global.${key}`),
);

/** RKE2 reads YAML 1.1, in which `yes` is true. It reads dates and 1:30 as strings. */
const RKE2_YAML_OPTIONS: SchemaOptions & { version: "1.1" } = {
  version: "1.1",
  customTags: (tags) =>
    tags.filter((tag) => typeof tag === "string" || (tag.format !== "TIME" && !tag.tag.endsWith(":timestamp"))),
};

/** Whether RKE2 has written this copy of a file. */
export function isRewritten(content: Buffer): boolean {
  return parseObjects(content).objects.some((object) => getInjectedValues(object)["global.rke2DataDir"] !== undefined);
}

/** Whether a server that has `copy` has `original`: as it is, or as RKE2 rewrites it. */
export function isCopyOf(copy: Buffer, original: Buffer): boolean {
  if (copy.equals(original)) return true;
  if (!isRewritten(copy)) return false;
  const [actual, source] = [parseObjects(copy, RKE2_YAML_OPTIONS), parseObjects(original, RKE2_YAML_OPTIONS)];
  if (actual.parseError ?? source.parseError) return false;
  // Two servers that have each rewritten it must have added the same.
  const expected = isRewritten(original)
    ? source.objects
    : source.objects.map((object, index) => inject(object, getInjectedValues(actual.objects[index])));
  return isDeepStrictEqual(actual.objects.map(trimAsExported), expected.map(trimAsExported));
}

export function areEquivalent(one: Buffer, other: Buffer): boolean {
  return isCopyOf(one, other) || isCopyOf(other, one);
}

function getInjectedValues(object: ManifestObject | undefined): Record<string, unknown> {
  const set = object?.kind === "HelmChart" ? object.spec?.set : undefined;
  return Object.fromEntries(Object.entries(set ?? {}).filter(([key]) => INJECTED_KEYS.has(key)));
}

/** The file's own value wins, so that a server whose copy has another is seen to differ. */
function inject(object: ManifestObject, values: Record<string, unknown>): ManifestObject {
  const hasOptedOut = /^(0|f|false)$/i.test(String(object.metadata.annotations?.[INJECT_ANNOTATION]));
  if (hasOptedOut || Object.keys(values).length === 0) return object;
  return { ...object, spec: { ...object.spec, set: { ...values, ...object.spec?.set } } };
}

/** What RKE2 keeps of each object in a file that it writes. */
function trimAsExported(object: ManifestObject): object {
  const { name, namespace, labels, annotations } = object.metadata;
  const trimMap = (map: unknown): object =>
    Object.fromEntries(
      Object.entries(isMap(map) ? map : {}).filter(([key]) => !key.startsWith("kubectl.kubernetes.io/")),
    );
  const metadata = { name, namespace: namespace ?? "", labels: trimMap(labels), annotations: trimMap(annotations) };
  return { ...object, metadata, spec: object.spec ?? {}, status: undefined };
}
