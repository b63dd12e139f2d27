import { isDeepStrictEqual } from "node:util";
import {
  buildPoolTypes,
  findMachineType,
  type KubeletSettings,
  type MachineType,
  type PoolInstanceTypes,
} from "@nodeyard/auto-nodes/pools";
import type { Pool } from "@nodeyard/config/karpenter-shim";
import type { Informer } from "@nodeyard/kube";
import { type MachineClaim, NodeLabel, type NodeProvider, RESERVATION_LABEL } from "@nodeyard/types";
import type { NotReadyReason } from "../not-ready-reason.ts";
import type { Settings } from "../settings.ts";
import type { KubeletSettingsPoller } from "./kubelet-poller.ts";
import type { Measurements } from "./measurements.ts";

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
      const result = buildPoolTypes(pool, provider, {
        settings: this.settings,
        kubelet,
        getMeasured: (version) => this.measurements.get(pool, version),
      });
      const labelKeys = new Set("types" in result ? result.types.flatMap(({ labels }) => [...labels.keys()]) : []);
      entry = { provider, measurementsRevision, kubelet, result, labelKeys };
      this.entries.set(pool.name, entry);
    }
    return entry;
  }
}

/** Whether two versions of a NodeProvider publish the same node types. */
function hasSameNodeTypes(a: NodeProvider | undefined, b: NodeProvider | undefined): boolean {
  return isDeepStrictEqual([a?.spec, a?.status?.nodeTypes], [b?.spec, b?.status?.nodeTypes]);
}
