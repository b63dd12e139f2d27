// A stand-in for a backup tool such as Velero, which recreates each object: with a new UID, and without its status.
import type { Client } from "@nodeyard/kube";
import { until } from "@nodeyard/lab";
import type { KubeObject, ObjectRef, Resource } from "@nodeyard/types";

/** The result recreates the object. Owner references stay, as they do with `kubectl get --output=yaml`. */
async function backUp<T extends KubeObject>(client: Client, resource: Resource<T>, ref: ObjectRef) {
  const { metadata, status: _, ...rest } = (await client.get(resource, ref)) as T & { status?: unknown };
  const { namespace, name, labels, annotations, finalizers, ownerReferences } = metadata;
  const kept = { namespace, name, labels, annotations, finalizers, ownerReferences };
  return (changes: object = {}) =>
    client.create(resource, { ...rest, metadata: { ...kept, ...changes } } as unknown as T);
}

/** Removes an object past its finalizers, as the loss of its cluster does. */
export async function forceDelete(client: Client, resource: Resource<KubeObject>, { namespace, name }: ObjectRef) {
  const ref = { namespace, name };
  if (await client.get(resource, ref)) await client.patch(resource, ref, { metadata: { finalizers: null } });
  await client.delete(resource, ref);
  await until(`${name} to go`, async () => !(await client.get(resource, ref)));
}

export async function backUpAndDelete<T extends KubeObject>(client: Client, resource: Resource<T>, ref: ObjectRef) {
  const restore = await backUp(client, resource, ref);
  await forceDelete(client, resource, ref);
  return restore;
}
