// Small writes that reconcilers share. Each applies only to the version that was read, and is skipped if it changes nothing.
import { isDeepStrictEqual } from "node:util";
import type { KubeObject, Resource } from "@nodeyard/types";
import type { Client, Patch } from "./client.ts";

/**
 * In a write's metadata, this has the API server stop recording who set each field, until someone applies to the object.
 * That record is about half of the object's size, and a good part of the cost of each write.
 */
export const NO_MANAGED_FIELDS = { managedFields: [{}] };

export function hasFinalizer(object: KubeObject, finalizer: string): boolean {
  return object.metadata.finalizers?.includes(finalizer) ?? false;
}

export async function setFinalizer<T extends KubeObject>(
  client: Client,
  resource: Resource<T>,
  object: T,
  { finalizer, isPresent }: { finalizer: string; isPresent: boolean },
): Promise<T> {
  if (hasFinalizer(object, finalizer) === isPresent) return object;
  const { resourceVersion, finalizers: current = [] } = object.metadata;
  const finalizers = isPresent ? [...current, finalizer] : current.filter((name) => name !== finalizer);
  return client.patch(resource, object.metadata, { metadata: { resourceVersion, finalizers } } as Patch<T>);
}

/** Sets the given status fields and keeps the others. */
export async function saveStatus<T extends KubeObject & { status?: object }>(
  client: Client,
  resource: Resource<T>,
  object: T,
  fields: NoInfer<NonNullable<T["status"]>>,
): Promise<T> {
  // Through JSON, so that an undefined field equals an absent one.
  const status: unknown = JSON.parse(JSON.stringify({ ...object.status, ...fields }));
  if (isDeepStrictEqual(status, object.status)) return object;
  return client.update(resource, { ...object, status }, { subresource: "status" });
}
