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
export type Objection = string | undefined;

export type Judge = (others: Map<string, Reservation>) => Objection;

interface Change {
  apply(entries: Map<string, Reservation>): Objection;
  resolve(objection: Objection): void;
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
  reserve(id: string, reservation: Reservation, limits: ResourceList | Judge): Promise<Objection> {
    return this.submit((entries) => {
      if (JSON.stringify(entries.get(id)) === JSON.stringify(reservation)) return undefined;
      const others = (): Map<string, Reservation> => new Map([...entries].filter(([other]) => other !== id));
      let objection: Objection;
      if (typeof limits === "function") objection = limits(others());
      else if (Object.keys(limits).length > 0) {
        objection = exceededLimit(usageOf([...others().values(), reservation], reservation.account), limits);
      }
      if (!objection) entries.set(id, reservation);
      return objection;
    });
  }

  async release(id: string): Promise<void> {
    await this.submit((entries) => void entries.delete(id));
  }

  private submit(apply: Change["apply"]): Promise<Objection> {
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
        const objections = await this.commit(changes);
        changes.forEach((change, index) => change.resolve(objections[index]));
      } catch (error) {
        for (const change of changes) change.reject(error);
      }
    }
    this.isWriting = false;
  }

  private async commit(changes: Change[]): Promise<Objection[]> {
    for (let conflicts = 0; ; conflicts++) {
      const stored = await this.client.get(ConfigMaps, this.ref);
      const entries = reservationsIn(stored);
      const objections = changes.map((change) => change.apply(entries));
      const data = Object.fromEntries([...entries].map(([id, entry]) => [id, JSON.stringify(entry)]));
      if (JSON.stringify(data) === JSON.stringify(stored?.data ?? {})) return objections;
      try {
        if (stored) await this.client.update(ConfigMaps, { ...stored, data });
        else await this.client.create(ConfigMaps, { metadata: this.ref, data });
        return objections;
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
