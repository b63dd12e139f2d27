import { type Backoff, computeBackoffMs } from "./timing.ts";

/** The longest delay that a timer can hold. Beyond it, Node fires at once. */
const MAX_DELAY_MS = 2 ** 31 - 1;

/** Keys waiting for work, in order. A key waits once however often it is added, and only one worker has it at a time. */
export class Queue {
  private readonly waiting = new Set<string>();
  private readonly active = new Set<string>();
  private readonly addedWhileActive = new Set<string>();
  private readonly delayed = new Map<string, { due: number; timer: NodeJS.Timeout }>();
  private readonly failures = new Map<string, number>();
  private readonly idleWorkers: ((key: string | undefined) => void)[] = [];
  private closed = false;

  constructor(private readonly backoff: Backoff = { initialMs: 10, maxMs: 60_000 }) {}

  get depth(): number {
    return this.waiting.size;
  }

  add(key: string): void {
    if (this.closed) return;
    if (this.active.has(key)) {
      this.addedWhileActive.add(key);
      return;
    }
    const worker = this.idleWorkers.shift();
    if (worker) worker(this.activate(key));
    else this.waiting.add(key);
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
    const [key] = this.waiting;
    if (key !== undefined) return Promise.resolve(this.activate(key));
    return new Promise((resolve) => this.idleWorkers.push(resolve));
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

  private activate(key: string): string {
    this.waiting.delete(key);
    this.active.add(key);
    return key;
  }

  private release(key: string): void {
    this.active.delete(key);
    if (this.addedWhileActive.delete(key)) this.add(key);
  }
}
