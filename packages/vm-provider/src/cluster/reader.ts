import { type Client, hasCode, type Scope } from "@nodeyard/kube";
import type { KubeObject, Resource } from "@nodeyard/types";

/** The objects of one kind in one scope. */
export interface Lister<T> {
  /** False if the kind's CRD is missing. The lister is then empty. */
  isServed: boolean;
  get(name: string): T | undefined;
  list(): T[];
}

export interface ListOptions<T> extends Scope {
  /** Drops unused fields. Reads of one kind and scope share a cache, so they must pass the same function. */
  trim?: (object: T) => T;
  /** Whether a change reconciles every machine of the cluster. */
  affectsMachines?: (before: T, after: T) => boolean;
}

/** Reads a cluster with credentials that may lack some permissions. */
export interface ClusterReader {
  /** Undefined if listing is forbidden. Any other failure is thrown. */
  read<T extends KubeObject>(resource: Resource<T>, listOptions?: ListOptions<T>): Promise<Lister<T> | undefined>;
}

export function createLister<T extends KubeObject>(objects: T[], isServed = true): Lister<T> {
  return { isServed, list: () => objects, get: (name) => objects.find(({ metadata }) => metadata.name === name) };
}

/** Lists from the API server on each read. */
export function createLiveReader(client: Client): ClusterReader {
  return {
    async read<T extends KubeObject>(resource: Resource<T>, { trim, ...scope }: ListOptions<T> = {}) {
      try {
        const objects = await client.list(resource, scope);
        return createLister(trim ? objects.map(trim) : objects);
      } catch (error) {
        return handleListError(error);
      }
    },
  };
}

/** A 403 gives no lister, and a 404 an empty one. Any other error is thrown. */
export function handleListError<T extends KubeObject>(error: unknown): Lister<T> | undefined {
  if (hasCode(error, 403)) return undefined;
  if (hasCode(error, 404)) return createLister<T>([], false);
  throw error;
}
