import type { KubeObject, ObjectRef, Resource } from "@nodeyard/types";
import type { ApiRequest } from "./transport.ts";

export interface Scope {
  namespace?: string;
  labelSelector?: string;
  fieldSelector?: string;
}

export function buildCollectionRequest(
  resource: Resource<KubeObject>,
  scope: Scope,
): Pick<ApiRequest, "path" | "query"> {
  const { namespace, labelSelector, fieldSelector } = scope;
  const root = resource.apiVersion.includes("/") ? "/apis" : "/api";
  const prefix = resource.namespaced && namespace ? `/namespaces/${encodeSegment(namespace)}` : "";
  return {
    path: `${root}/${resource.apiVersion}${prefix}/${resource.plural}`,
    query: { labelSelector, fieldSelector },
  };
}

export function getObjectPath(resource: Resource<KubeObject>, { namespace, name }: ObjectRef): string {
  if (resource.namespaced && !namespace) throw new Error(`${resource.kind} ${name} needs a namespace`);
  return `${buildCollectionRequest(resource, { namespace }).path}/${encodeSegment(name)}`;
}

/** An empty name, or dots, would address the collection: a delete would then take every object. */
function encodeSegment(name: string): string {
  if (/^\.{0,2}$/.test(name)) throw new Error(`"${name}" is not the name of an object`);
  return encodeURIComponent(name);
}
