/** Gives the values under which an object can be looked up. */
export type Indexer<T> = (object: T) => (string | undefined)[];

/** Objects by key, and by the values of named indexes. */
export class Store<T, Index extends string = never> {
  private readonly objects = new Map<string, T>();
  private readonly indexes = new Map<string, { indexer: Indexer<T>; buckets: Map<string, Set<T>> }>();

  /** An object for which an indexer throws is stored, and left out of that index. */
  constructor(
    indexers?: Record<Index, Indexer<T>>,
    private readonly onIndexError?: (key: string, error: unknown) => void,
  ) {
    for (const [name, indexer] of Object.entries<Indexer<T>>(indexers ?? {})) {
      this.indexes.set(name, { indexer, buckets: new Map() });
    }
  }

  get(key: string): T | undefined {
    return this.objects.get(key);
  }

  get size(): number {
    return this.objects.size;
  }

  keys(): string[] {
    return [...this.objects.keys()];
  }

  list(): T[] {
    return [...this.objects.values()];
  }

  byIndex(index: Index, value: string): T[] {
    return [...(this.indexes.get(index)?.buckets.get(value) ?? [])];
  }

  /** Stores the object, or with `undefined` removes it. Returns what was there. */
  set(key: string, object: T | undefined): T | undefined {
    const previous = this.objects.get(key);
    if (object === undefined) this.objects.delete(key);
    else this.objects.set(key, object);

    for (const { indexer, buckets } of this.indexes.values()) {
      for (const value of this.computeIndexValues(indexer, key, previous)) {
        const bucket = buckets.get(value);
        if (bucket?.delete(previous as T) && bucket.size === 0) buckets.delete(value);
      }
      for (const value of this.computeIndexValues(indexer, key, object)) {
        buckets.set(value, (buckets.get(value) ?? new Set<T>()).add(object as T));
      }
    }
    return previous;
  }

  private computeIndexValues(indexer: Indexer<T>, key: string, object: T | undefined): string[] {
    try {
      return object === undefined ? [] : indexer(object).filter((value) => value !== undefined);
    } catch (error) {
      this.onIndexError?.(key, error);
      return [];
    }
  }
}
