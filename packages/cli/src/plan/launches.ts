// Which type each new machine would get, and whether there is capacity for it. One instance serves a whole plan, since
// tenants share a type's capacity.
import {
  createCapacityLookup,
  type MachineType,
  type OfferingCapacity,
  type UnavailableCause,
} from "@nodeyard/auto-nodes/pools";
import type { Pool } from "@nodeyard/config/karpenter-shim";
import {
  getChargedResources,
  isBrokenType,
  type MachineClaim,
  multiplyResources,
  type ResourceList,
  subtractResources,
  sumResources,
} from "@nodeyard/types";

export interface Launch {
  /** Absent if there is no candidate. */
  type?: MachineType;
  count: number;
  cause?: UnavailableCause;
  /** With the cause: deleting a machine would free capacity. */
  isFull?: boolean;
}

/** A back-off ends within minutes, and says nothing about a change. */
const NO_BACKOFFS = { getReason: () => undefined };

export class Launches {
  /** By provider and type: how many more machines it has than now. */
  private readonly taken = new Map<string, number>();
  private readonly usages = new Map<Pool, ResourceList>();

  setMachines(pool: Pool, claims: MachineClaim[]): void {
    this.usages.set(pool, sumResources(claims.map(getChargedResources)));
  }

  getUsage(pool: Pool): ResourceList {
    return this.usages.get(pool) ?? {};
  }

  /** Takes the candidates in their order. What is left over when none has capacity has a cause. */
  add(pool: Pool, candidates: MachineType[], wanted: number): Launch[] {
    const launches: Launch[] = [];
    for (let missing = wanted; missing > 0;) {
      const launch = this.choose(pool, candidates, missing);
      if (launch.type && !launch.cause) this.take(pool, launch.type, launch.count);
      launches.push(launch);
      missing -= launch.count;
    }
    return launches;
  }

  /** The new machine comes first, unless the pool has deleteFirst. */
  replace(pool: Pool, candidates: MachineType[], claim: MachineClaim): Launch {
    const first = this.choose(pool, candidates, 1);
    const launch = first.isFull && pool.deleteFirst ? { type: first.type, count: 1 } : first;
    if (!launch.type || launch.cause) return launch;
    this.take(pool, launch.type, 1);
    this.release(claim, pool);
    return launch;
  }

  release(claim: MachineClaim, pool?: Pool): void {
    const key = `${claim.spec.providerRef}/${claim.spec.typeRef}`;
    this.taken.set(key, (this.taken.get(key) ?? 0) - 1);
    if (pool) this.usages.set(pool, subtractResources(this.getUsage(pool), getChargedResources(claim)));
  }

  private choose(pool: Pool, candidates: MachineType[], wanted: number): Launch {
    const lookUp = createCapacityLookup(pool, this.getUsage(pool), NO_BACKOFFS);
    const getCapacity = (type: MachineType): OfferingCapacity =>
      lookUp(this.withPlanned(pool, type), type.zones[0] ?? "");
    const type =
      candidates.find((each) => getCapacity(each).count > 0) ??
      candidates.find((each) => getCapacity(each).isHealthy) ??
      candidates[0];
    if (!type) return { count: wanted };
    const { count, cause, isHealthy } = getCapacity(type);
    return count > 0 ? { type, count: Math.min(count, wanted) } : { type, count: wanted, cause, isFull: isHealthy };
  }

  private withPlanned({ provider }: Pool, type: MachineType): MachineType {
    const taken = this.taken.get(`${provider}/${type.name}`);
    if (!taken || type.available === undefined || isBrokenType(type)) return type;
    return { ...type, available: Math.max(0, type.available - taken), full: true };
  }

  private take(pool: Pool, { name, charge }: MachineType, count: number): void {
    const key = `${pool.provider}/${name}`;
    this.taken.set(key, (this.taken.get(key) ?? 0) + count);
    this.usages.set(pool, sumResources([this.getUsage(pool), multiplyResources(charge, count)]));
  }
}
