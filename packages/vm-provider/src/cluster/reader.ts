import { type Client, hasCode, type Scope } from "@nodeyard/kube";
import type { KubeObject, Resource } from "@nodeyard/types";

/** The objects of one kind in one scope. */
export interface Lister<T> {
  /** If not, its CRD is missing, and it is empty. */
  isServed: boolean;
  get(name: string): T | undefined;
  list(): T[];
}

export interface ListOptions<T> extends Scope {
  /** Keeps only what is read. All selections of one kind and scope must have the same. */
  trim?: (object: T) => T;
  /** Whether a change has every machine of the cluster looked at again. */
  affectsMachines?: (before: T, after: T) => boolean;
}

/** A cluster, as far as the credentials may see it. */
export interface ClusterReader {
  /** Undefined if they may not. Any other failure is thrown. */
  read<T extends KubeObject>(resource: Resource<T>, listOptions?: ListOptions<T>): Promise<Lister<T> | undefined>;
}

export function createLister<T extends KubeObject>(objects: T[], isServed = true): Lister<T> {
  return { isServed, list: () => objects, get: (name) => objects.find(({ metadata }) => metadata.name === name) };
}

/** Asks the API server each time. */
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

/** What a refusal to list means. */
export function handleListError<T extends KubeObject>(error: unknown): Lister<T> | undefined {
  if (hasCode(error, 403)) return undefined;
  if (hasCode(error, 404)) return createLister<T>([], false);
  throw error;
}
