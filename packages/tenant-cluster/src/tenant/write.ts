// Writes one object, whatever the tenant's administrator has done to it.
import { type Client, hasCode, isConflict, retryOnConflict } from "@nodeyard/kube";
import { isDeleting, isMap, type KubeObject, Namespaces, type Unstructured } from "@nodeyard/types";
import { type Desired, MANAGED_BY } from "./desired.ts";

/** An administrator who writes without pause must not hold up the other objects. */
const MAX_CONFLICTS = 3;

/** Fields under these change what an object does. Others' labels, annotations and ConfigMap keys are left alone. */
const GUARDED_FIELDS = ["f:spec", "f:aggregationRule"];

export function writeObject(client: Client, desired: Desired): Promise<void> {
  return retryOnConflict(async () => {
    const obstacle = await tryApply(client, desired);
    if (!obstacle) return;
    await forceDelete(client, desired, obstacle);
    await client.apply(desired.resource, await resolveObject(client, desired));
  }, MAX_CONFLICTS);
}

export function deleteIfManaged(client: Client, { resource, object }: Desired): Promise<void> {
  return retryOnConflict(async () => {
    const stored = await client.get(resource, object.metadata);
    if (stored?.metadata.labels?.[MANAGED_BY.key] !== MANAGED_BY.value || isDeleting(stored)) return;
    await client.delete(resource, stored.metadata, { resourceVersion: stored.metadata.resourceVersion });
  }, MAX_CONFLICTS);
}

/** Resolves with the stored object if no update can repair it. */
async function tryApply(client: Client, desired: Desired): Promise<KubeObject | undefined> {
  const { resource } = desired;
  const object = await resolveObject(client, desired);
  let stored: KubeObject;
  try {
    stored = await client.apply(resource, object);
  } catch (error) {
    // If the fault is in the settings, the stored object is the one that works.
    const isRepairable = hasCode(error, 422) && resource !== Namespaces && (await isValidAsNew(client, desired));
    const obstacle = isRepairable ? await client.get(resource, object.metadata) : undefined;
    if (obstacle) return obstacle;
    throw error;
  }
  if (resource === Namespaces) return undefined;
  if (isDeleting(stored)) return stored;
  // An apply does not remove what others have added.
  if (hasOtherManager(stored)) await client.update(resource, buildReplacement(object, stored));
  return undefined;
}

async function resolveObject(client: Client, desired: Desired): Promise<KubeObject> {
  const { namespace, name } = desired.object.metadata;
  const all = desired.adapt ? await client.list(desired.resource, { namespace }) : [];
  const stored = all.find(({ metadata }) => metadata.name === name);
  const object =
    desired.adapt?.(
      stored,
      all.filter((each) => each !== stored),
    ) ?? desired.object;
  const labels = { ...object.metadata.labels, [MANAGED_BY.key]: MANAGED_BY.value };
  // What was taken from the stored object must still be current.
  return { ...object, metadata: { ...object.metadata, labels, resourceVersion: stored?.metadata.resourceVersion } };
}

/** The API server validates an object before it finds that the name is taken. */
function isValidAsNew(client: Client, { resource, object }: Desired): Promise<boolean> {
  return client.create(resource, object, { dryRun: true }).then(() => true, isConflict);
}

async function forceDelete(client: Client, { resource }: Desired, stored: KubeObject): Promise<void> {
  const { uid, finalizers } = stored.metadata;
  if (finalizers) await client.patch(resource, stored.metadata, { metadata: { uid, finalizers: null } });
  await client.delete(resource, stored.metadata);
}

function hasOtherManager({ metadata }: KubeObject): boolean {
  return GUARDED_FIELDS.some((field) => {
    const managers = (metadata.managedFields ?? []).filter(({ fieldsV1 }) => isMap(fieldsV1) && field in fieldsV1);
    return managers.length > (field === "f:spec" ? 1 : 0);
  });
}

/** A pod template keeps its annotations, or `kubectl rollout restart` would be undone. */
function buildReplacement(object: KubeObject, stored: KubeObject): KubeObject {
  const replacement = { ...structuredClone(object), metadata: stored.metadata };
  const [template, storedTemplate] = [replacement, stored].map((each) => {
    const { spec } = each as Unstructured;
    return isMap(spec) && isMap(spec.template) ? spec.template : undefined;
  });
  if (template) template.metadata = storedTemplate?.metadata;
  return replacement;
}
