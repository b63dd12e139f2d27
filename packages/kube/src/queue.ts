import { type Backoff, computeBackoffMs } from "./timing.ts";

/** The longest delay that a timer can hold. Beyond it, Node fires at once. */
const MAX_DELAY_MS = 2 ** 31 - 1;

/** Groups take turns, so that a key does not wait behind all those of another group. */
export interface Fairness {
  getGroup: (key: string) => string;
  /** Fewer than all, so that one group's slow work leaves workers for the others. */
  workersPerGroup: number;
}

const ONE_GROUP: Fairness = { getGroup: () => "", workersPerGroup: Infinity };

/** Keys waiting for work, in order. A key waits once however often it is added, and only one worker has it at a time. */
export class Queue {
  private readonly waiting = new Set<string>();
  /** The waiting keys of each group. The group whose turn is next comes first. */
  private readonly groups = new Map<string, Set<string>>();
  /** The group of each key that a worker has. */
  private readonly active = new Map<string, string>();
  private readonly addedWhileActive = new Set<string>();
  private readonly delayed = new Map<string, { due: number; timer: NodeJS.Timeout }>();
  private readonly failures = new Map<string, number>();
  private readonly idleWorkers: ((key: string | undefined) => void)[] = [];
  private closed = false;

  constructor(
    private readonly backoff: Backoff = { initialMs: 10, maxMs: 60_000 },
    private readonly fairness = ONE_GROUP,
  ) {}

  get depth(): number {
    return this.waiting.size;
  }

  add(key: string): void {
    if (this.closed || this.waiting.has(key)) return;
    if (this.active.has(key)) {
      this.addedWhileActive.add(key);
      return;
    }
    const group = this.fairness.getGroup(key);
    this.waiting.add(key);
    this.groups.set(group, (this.groups.get(group) ?? new Set<string>()).add(key));
    this.dispatch();
  }

  /** Of several delays for one key, the one that ends first counts. */
  addAfter(key: string, delayMs: number): void {
    const due = performance.now() + delayMs;
    const earlier = this.delayed.get(key);
    if (this.closed || (earlier && earlier.due <= due)) return;
    clearTimeout(earlier?.timer);
    const fire = (): void => {
      this.delayed.delete(key);
      this.add(key);
    };
    this.delayed.set(key, { due, timer: setTimeout(fire, Math.min(delayMs, MAX_DELAY_MS)) });
  }

  /** The next key, or undefined once the queue is closed. Answer with `succeeded` or `failed`. */
  take(): Promise<string | undefined> {
    if (this.closed) return Promise.resolve(undefined);
    return new Promise((resolve) => {
      this.idleWorkers.push(resolve);
      this.dispatch();
    });
  }

  succeeded(key: string): void {
    this.failures.delete(key);
    this.release(key);
  }

  /** The key returns after a delay that doubles with each failure in a row. */
  failed(key: string): void {
    const failures = (this.failures.get(key) ?? 0) + 1;
    this.failures.set(key, failures);
    this.addAfter(key, computeBackoffMs(this.backoff, failures));
    this.release(key);
  }

  close(): void {
    this.closed = true;
    for (const { timer } of this.delayed.values()) clearTimeout(timer);
    for (const worker of this.idleWorkers.splice(0)) worker(undefined);
  }

  private dispatch(): void {
    while (this.idleWorkers.length > 0) {
      const key = this.activateNext();
      if (key === undefined) return;
      this.idleWorkers.shift()?.(key);
    }
  }

  private activateNext(): string | undefined {
    for (const [group, keys] of this.groups) {
      const [key] = keys;
      if (key === undefined || this.countActive(group) >= this.fairness.workersPerGroup) continue;
      keys.delete(key);
      this.groups.delete(group);
      if (keys.size > 0) this.groups.set(group, keys);
      this.waiting.delete(key);
      this.active.set(key, group);
      return key;
    }
    return undefined;
  }

  private countActive(group: string): number {
    return [...this.active.values()].filter((each) => each === group).length;
  }

  private release(key: string): void {
    this.active.delete(key);
    if (this.addedWhileActive.delete(key)) this.add(key);
    this.dispatch();
  }
}
