import type { Informer } from "@nodeyard/kube";
import { matchesSelector, type Namespace, type PlacementPolicy } from "@nodeyard/types";
import type { Policy } from "./policy.ts";
import { parseAnnotationPolicy, type ParsedPolicy, parsePolicyObject } from "./sources.ts";

export interface PolicyIndexOptions {
  ownNamespace: string;
  values?: Policy;
  readsAnnotation: boolean;
  objects: Pick<Informer<PlacementPolicy>, "onChange">;
  namespaces: Pick<Informer<Namespace>, "list">;
}

interface Index {
  byName: Map<string, Policy[]>;
  bySelector: Policy[];
  /** Cached results. A changed namespace is a new object, so it is a cache miss. */
  cache: WeakMap<Namespace, Policy[]>;
}

/** All policies, indexed so that a lookup by namespace takes constant time. */
export class PolicyIndex {
  /** If pods could not start here, neither could the webhook, and nothing would ever start again. */
  readonly exemptNamespaces: string[];
  private readonly objects = new Map<string, ParsedPolicy>();
  private index?: Index;

  constructor(private readonly options: PolicyIndexOptions) {
    this.exemptNamespaces = [...new Set(["kube-system", options.ownNamespace])];
    options.objects.onChange(({ key, before, after }) => {
      if (!hasSpecChanged(before, after)) return;
      if (after) this.objects.set(key, parsePolicyObject(after, options.ownNamespace));
      else this.objects.delete(key);
      this.index = undefined;
    });
  }

  get(objectName: string): ParsedPolicy | undefined {
    return this.objects.get(objectName);
  }

  list(): Policy[] {
    return [
      ...this.listConfigured(),
      ...this.options.namespaces.list().flatMap((namespace) => this.readAnnotation(namespace)),
    ];
  }

  /** Whether a namespace's labels or annotations can matter, and not only its name. */
  get needsNamespaces(): boolean {
    return this.options.readsAnnotation || this.getIndex().bySelector.length > 0;
  }

  /** The policies of a namespace, in a fixed order. Each may still exclude a pod by its `podSelector`. */
  match(namespace: Namespace): Policy[] {
    const { name, labels } = namespace.metadata;
    if (this.exemptNamespaces.includes(name)) return [];
    const { byName, bySelector, cache } = this.getIndex();
    let policies = cache.get(namespace);
    if (!policies) {
      const selecting = bySelector.filter(({ namespaceSelector = [] }) => matchesSelector(namespaceSelector, labels));
      policies = [...new Set([...(byName.get(name) ?? []), ...selecting, ...this.readAnnotation(namespace)])];
      cache.set(namespace, policies);
    }
    return policies;
  }

  private listConfigured(): Policy[] {
    const objects = [...this.objects.values()].map(({ policy }) => policy).sort((a, b) => (a.name < b.name ? -1 : 1));
    return this.options.values ? [this.options.values, ...objects] : objects;
  }

  private readAnnotation(namespace: Namespace): Policy[] {
    const policy = this.options.readsAnnotation ? parseAnnotationPolicy(namespace) : undefined;
    return policy ? [policy] : [];
  }

  private getIndex(): Index {
    if (this.index) return this.index;
    const policies = this.listConfigured();
    const byName = new Map<string, Policy[]>();
    for (const policy of policies) {
      for (const name of policy.namespaces) byName.set(name, [...(byName.get(name) ?? []), policy]);
    }
    const bySelector = policies.filter(({ namespaceSelector }) => namespaceSelector);
    return (this.index = { byName, bySelector, cache: new WeakMap() });
  }
}

export function hasSpecChanged(before: PlacementPolicy | undefined, after: PlacementPolicy | undefined): boolean {
  return before?.metadata.uid !== after?.metadata.uid || before?.metadata.generation !== after?.metadata.generation;
}
