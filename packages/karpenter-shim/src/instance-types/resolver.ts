import { randomUUID } from "node:crypto";
import { isDeepStrictEqual } from "node:util";
import type { Pool } from "@nodeyard/config/karpenter-shim";
import type { Informer } from "@nodeyard/kube";
import {
  allowsNamespace,
  computeDigest,
  formatSelector,
  isLabelValue,
  type MachineClaim,
  NodeLabel,
  type NodeProvider,
  type PublishedType,
  RESERVATION_LABEL,
  type ResourceList,
} from "@nodeyard/types";
import { findUnusableCloudInit } from "../join/cloud-init-support.ts";
import type { NotReadyReason } from "../not-ready-reason.ts";
import type { Settings } from "../settings.ts";
import type { KubeletSettingsPoller } from "./kubelet-poller.ts";
import type { KubeletSettings } from "./kubelet-settings.ts";
import { findLabelConflict } from "./label-conflict.ts";
import { buildMachineType, type MachineType, type TypeVersion } from "./machine-type.ts";
import type { Measurements } from "./measurements.ts";
import { expandRequirements, listChoices, narrowChoices } from "./properties.ts";

/** A pool with the types that it may use, cheapest first. It is replaced whole when any of them changes. */
export interface PoolInstanceTypes {
  pool: Pool;
  types: MachineType[];
  /** Unique to this version of the list. */
  id: string;
  /** Of what machines are made from. It stays the same when only prices or availability change. */
  digest: string;
}

interface Entry {
  provider?: NodeProvider;
  measurementsRevision: string;
  kubelet: KubeletSettings;
  result: PoolInstanceTypes | NotReadyReason;
  labelKeys: Set<string>;
}

/** The types that each pool may use, from what the providers publish. */
export class InstanceTypeResolver {
  private readonly entries = new Map<string, Entry>();

  constructor(
    private readonly providers: Pick<Informer<NodeProvider>, "get">,
    private readonly settings: Settings,
    private readonly measurements: Pick<Measurements, "get" | "revision">,
    private readonly kubelet: Pick<KubeletSettingsPoller, "current">,
  ) {}

  /** Never with no types: Karpenter would take that to mean that the pool's nodes have drifted. */
  resolve(pool: Pool): PoolInstanceTypes | NotReadyReason {
    return this.getEntry(pool).result;
  }

  /** Undefined if the config has no such pool, or the pool has no types. */
  findPoolTypes(poolName: string): PoolInstanceTypes | undefined {
    const pool = this.settings.pools.get(poolName);
    const result = pool && this.resolve(pool);
    return result && "types" in result ? result : undefined;
  }

  /** The machine's type as it is now, if its pool still has it. */
  findType(claim: MachineClaim): MachineType | undefined {
    const poolTypes = this.findPoolTypes(claim.spec.pool);
    return poolTypes && findMachineType(poolTypes, claim);
  }

  /** Every label that a type decides. Karpenter must know them all from its start. */
  getLabelKeys(): Set<string> {
    const keys = [...this.settings.pools.values()].flatMap((pool) => [...this.getEntry(pool).labelKeys]);
    return new Set([NodeLabel.region, RESERVATION_LABEL, ...keys]);
  }

  private getEntry(pool: Pool): Entry {
    const provider = this.providers.get(pool.provider);
    const measurementsRevision = this.measurements.revision;
    const kubelet = this.kubelet.current;
    let entry = this.entries.get(pool.name);
    // A heartbeat changes no type, and must not have them all sent to Karpenter again.
    if (entry && entry.provider !== provider && hasSameNodeTypes(entry.provider, provider)) entry.provider = provider;
    if (
      !entry ||
      entry.provider !== provider ||
      entry.measurementsRevision !== measurementsRevision ||
      entry.kubelet !== kubelet
    ) {
      const result = this.buildPoolTypes(pool, provider);
      const labelKeys = new Set("types" in result ? result.types.flatMap(({ labels }) => [...labels.keys()]) : []);
      entry = { provider, measurementsRevision, kubelet, result, labelKeys };
      this.entries.set(pool.name, entry);
    }
    return entry;
  }

  private buildPoolTypes(pool: Pool, provider: NodeProvider | undefined): PoolInstanceTypes | NotReadyReason {
    const { claimNamespace } = this.settings;
    const subject = `NodeProvider "${pool.provider}"`;
    if (!provider) {
      return {
        reason: "ProviderNotFound",
        message: `${subject} does not exist on the host. Create it, or name another.`,
      };
    }
    if (!allowsNamespace(provider, claimNamespace)) {
      return { reason: "NotAllowed", message: `${subject} does not serve this tenant. Add it to allowedNamespaces.` };
    }
    const published = provider.status?.nodeTypes ?? [];
    if (published.length === 0) {
      return { reason: "NoCatalogue", message: `${subject} has published no node types. See its status on the host.` };
    }
    const kubelet = { written: this.settings.kubelet, effective: this.kubelet.current };
    const getMeasured = (version: TypeVersion): ResourceList | undefined => this.measurements.get(pool, version);
    const types = published
      .flatMap((type) => buildMachineType(type, pool, kubelet, getMeasured) ?? [])
      .sort((a, b) => a.cost - b.cost || (a.name < b.name ? -1 : 1));
    if (types.length > 0) {
      const conflict = findLabelConflict(pool, types);
      if (conflict) return { reason: "LabelConflict", message: conflict };
      const unusable = findUnusableCloudInit(this.settings.join, pool.name, provider, types);
      if (unusable) return unusable;
      const versions = types.map(({ templateHash, shape, choices }) => [templateHash, shape, choices]);
      return { pool, types, id: randomUUID(), digest: computeDigest([pool.provider, versions]) };
    }
    return { reason: "NoMatchingType", message: `No node type of ${subject} has ${explainMismatch(pool, published)}` };
  }
}

export function findMachineType({ pool, types }: PoolInstanceTypes, { spec }: MachineClaim): MachineType | undefined {
  return pool.provider === spec.providerRef ? types.find(({ name }) => name === spec.typeRef) : undefined;
}

/** Whether two versions of a NodeProvider publish the same node types. */
function hasSameNodeTypes(a: NodeProvider | undefined, b: NodeProvider | undefined): boolean {
  return isDeepStrictEqual([a?.spec, a?.status?.nodeTypes], [b?.spec, b?.status?.nodeTypes]);
}

const MAX_VALUES = 30;

function explainMismatch(pool: Pool, published: PublishedType[]): string {
  const choices = published.map((type) => listChoices(type, pool));
  const index = expandRequirements(pool).findIndex(
    (requirement) => !choices.some((type) => narrowChoices(type, [requirement])),
  );
  const unmet = pool.requirements[index];
  if (!unmet) return `all of ${formatSelector(pool.requirements)}. Drop one of them.`;
  const found = choices.flat().flatMap(({ keys, values }) => (keys.includes(unmet.key) ? values : []));
  // The tenant must not see a value that cannot be a label.
  const values = [...new Set(found.filter(isLabelValue))].sort();
  const more = values.splice(MAX_VALUES).length;
  const known =
    values.length > 0
      ? `Its values are ${values.join(", ")}${more ? ` and ${more} more` : ""}.`
      : "Check the property's name and values.";
  return `${formatSelector([unmet])}. ${found.length > 0 ? known : "None has that property."}`;
}
