import { type Client, hasCode, type Scope } from "@nodeyard/kube";
import type { KubeObject, Resource } from "@nodeyard/types";

/** The objects of one kind in one scope. */
export interface Shelf<T> {
  /** If not, its CRD is missing, and it is empty. */
  isServed: boolean;
  get(name: string): T | undefined;
  list(): T[];
}

export interface Selection<T> extends Scope {
  /** Keeps only what is read. All selections of one kind and scope must have the same. */
  trim?: (object: T) => T;
  /** Whether a change has every machine of the cluster looked at again. */
  affectsMachines?: (before: T, after: T) => boolean;
}

/** A cluster, as far as the credentials may see it. */
export interface Survey {
  /** Undefined if they may not. Any other failure is thrown. */
  read<T extends KubeObject>(resource: Resource<T>, selection?: Selection<T>): Promise<Shelf<T> | undefined>;
}

export function shelfOf<T extends KubeObject>(objects: T[], isServed = true): Shelf<T> {
  return { isServed, list: () => objects, get: (name) => objects.find(({ metadata }) => metadata.name === name) };
}

/** Asks the API server each time. */
export function liveSurvey(client: Client): Survey {
  return {
    async read<T extends KubeObject>(resource: Resource<T>, { trim, ...scope }: Selection<T> = {}) {
      try {
        const objects = await client.list(resource, scope);
        return shelfOf(trim ? objects.map(trim) : objects);
      } catch (error) {
        return withheld(error);
      }
    },
  };
}

/** What a refusal to list means. */
export function withheld<T extends KubeObject>(error: unknown): Shelf<T> | undefined {
  if (hasCode(error, 403)) return undefined;
  if (hasCode(error, 404)) return shelfOf<T>([], false);
  throw error;
}
