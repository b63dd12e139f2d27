import { isDeepStrictEqual } from "node:util";
import type { MachineType, TypeVersion } from "@nodeyard/auto-nodes/pools";
import type { Pool } from "@nodeyard/config/karpenter-shim";
import type { Client, Informer } from "@nodeyard/kube";
import {
  computeDigest,
  type ConfigMap,
  ConfigMaps,
  getAmount,
  type ObjectRef,
  type ResourceList,
  toKey,
} from "@nodeyard/types";

interface Measurement extends TypeVersion {
  allocatable: ResourceList;
}

/** What the nodes of each type have reported as allocatable. One tenant reports it, so it is used only for that tenant. */
export class Measurements {
  /** What the cache does not show yet. Karpenter sees a new node at once, and would claim the same type again. */
  private readonly recent = new Map<string, string>();
  private changes = 0;

  constructor(
    private readonly host: Client,
    private readonly cache: Informer<ConfigMap>,
    private readonly ref: Required<ObjectRef>,
  ) {}

  get revision(): string {
    return `${this.stored?.metadata.resourceVersion}/${this.changes}`;
  }

  get(pool: Pool, type: TypeVersion): ResourceList | undefined {
    const key = formatKey(pool, type);
    const stored = this.stored?.data?.[key];
    if (this.recent.get(key) === stored) this.recent.delete(key);
    const text = this.recent.get(key) ?? stored;
    const measurement = text ? (JSON.parse(text) as Measurement) : undefined;
    const isSameVersion = measurement?.shape === type.shape && measurement.templateHash === type.templateHash;
    return isSameVersion ? measurement.allocatable : undefined;
  }

  async record(pool: Pool, type: MachineType, reported: ResourceList): Promise<void> {
    const known = this.get(pool, type) ?? {};
    const allocatable = mergeReport(known, reported, type.charge);
    if (isDeepStrictEqual(allocatable, known)) return;

    const { name, templateHash, shape } = type;
    const [key, text] = [formatKey(pool, type), JSON.stringify({ name, templateHash, shape, allocatable })];
    this.recent.set(key, text);
    this.changes++;
    try {
      if (!this.stored) await this.host.ensure(ConfigMaps, { metadata: this.ref });
      await this.host.patch(ConfigMaps, this.ref, { data: { [key]: text } });
    } catch (error) {
      this.recent.delete(key);
      throw error;
    }
  }

  private get stored(): ConfigMap | undefined {
    return this.cache.get(toKey(this.ref));
  }
}

const BASE_RESOURCES = ["cpu", "memory", "ephemeral-storage", "pods"];

/**
 * Of what a node has from its start, the least counts. Of the type's devices and huge pages the most does, because a node
 * shows those late, or one by one, or without one that has failed.
 */
export function mergeReport(known: ResourceList, reported: ResourceList, declared: ResourceList): ResourceList {
  const late = Object.keys(declared).filter((name) => name.includes("/") || name.startsWith("hugepages-"));
  const result = { ...known };
  for (const name of [...BASE_RESOURCES, ...late]) {
    const [before, now] = [getAmount(known, name), getAmount(reported, name)];
    const isUpdate = late.includes(name) ? now > before : now > 0n && (before === 0n || now < before);
    if (isUpdate) result[name] = reported[name] ?? 0;
  }
  return result;
}

/** A pool's properties can choose another image, so pools share a measurement only if theirs are the same. */
function formatKey({ provider, properties }: Pool, { name }: TypeVersion): string {
  return `${name}.${computeDigest([provider, properties])}`;
}
