import {
  type ConfigMap,
  ConfigMaps,
  exceededLimit,
  type ObjectRef,
  type ResourceList,
  sumResources,
} from "@nodeyard/types";
import type { Client } from "./client.ts";
import { isConflict } from "./errors.ts";

/** Room that one machine takes from one account, such as a pool or a node type. */
export interface Reservation<Note = unknown> {
  account: string;
  resources: ResourceList;
  /** Whatever its owner needs to clean up after the machine. */
  note?: Note;
}

/** The name of the limit that has no room left, or undefined if the room is now reserved. */
export type Refusal = string | undefined;

export type Judge = (others: Map<string, Reservation>) => Refusal;

interface Change {
  apply(entries: Map<string, Reservation>): Refusal;
  resolve(refusal: Refusal): void;
  reject(error: unknown): void;
}

const MAX_CONFLICTS = 20;

/**
 * Reservations in one ConfigMap, changed by compare-and-swap. Counting a cache cannot hold a limit, and a Lease does not
 * stop a paused leader; this does both. Changes that arrive together share one write, so a burst does not fight itself.
 */
export class Ledger {
  private readonly pending: Change[] = [];
  private isWriting = false;

  constructor(
    private readonly client: Client,
    readonly ref: Required<ObjectRef>,
  ) {}

  /**
   * Reserving the same again under one ID changes nothing, and succeeds even if the limits have since been lowered.
   * In place of limits, a function can judge by all the other entries. It runs again after each conflict.
   */
  reserve(id: string, reservation: Reservation, limits: ResourceList | Judge): Promise<Refusal> {
    return this.submit((entries) => {
      if (JSON.stringify(entries.get(id)) === JSON.stringify(reservation)) return undefined;
      const others = (): Map<string, Reservation> => new Map([...entries].filter(([other]) => other !== id));
      let refusal: Refusal;
      if (typeof limits === "function") refusal = limits(others());
      else if (Object.keys(limits).length > 0) {
        refusal = exceededLimit(usageOf([...others().values(), reservation], reservation.account), limits);
      }
      if (!refusal) entries.set(id, reservation);
      return refusal;
    });
  }

  async release(id: string): Promise<void> {
    await this.submit((entries) => void entries.delete(id));
  }

  private submit(apply: Change["apply"]): Promise<Refusal> {
    return new Promise((resolve, reject) => {
      this.pending.push({ apply, resolve, reject });
      if (!this.isWriting) void this.flush();
    });
  }

  private async flush(): Promise<void> {
    this.isWriting = true;
    while (this.pending.length > 0) {
      const changes = this.pending.splice(0);
      try {
        const refusals = await this.commit(changes);
        changes.forEach((change, index) => change.resolve(refusals[index]));
      } catch (error) {
        for (const change of changes) change.reject(error);
      }
    }
    this.isWriting = false;
  }

  private async commit(changes: Change[]): Promise<Refusal[]> {
    for (let conflicts = 0; ; conflicts++) {
      const stored = await this.client.get(ConfigMaps, this.ref);
      const entries = reservationsIn(stored);
      const refusals = changes.map((change) => change.apply(entries));
      const data = Object.fromEntries([...entries].map(([id, entry]) => [id, JSON.stringify(entry)]));
      if (JSON.stringify(data) === JSON.stringify(stored?.data ?? {})) return refusals;
      try {
        if (stored) await this.client.update(ConfigMaps, { ...stored, data });
        else await this.client.create(ConfigMaps, { metadata: this.ref, data });
        return refusals;
      } catch (error) {
        if (!isConflict(error) || conflicts >= MAX_CONFLICTS) throw error;
      }
    }
  }
}

export function reservationsIn(ledger: ConfigMap | undefined): Map<string, Reservation> {
  return new Map(Object.entries(ledger?.data ?? {}).map(([id, entry]) => [id, JSON.parse(entry) as Reservation]));
}

export function usageOf(reservations: Iterable<Reservation>, account: string): ResourceList {
  return sumResources([...reservations].filter((entry) => entry.account === account).map((entry) => entry.resources));
}
