import type { EventDetails } from "@nodeyard/kube";

/** An API server drops an event after an hour, and a Service that is still pending must still show why. */
export const REPEAT_MS = 30 * 60_000;

/** Tracks each Service's warnings, so that each is recorded when it appears and then only rarely. */
export class WarningThrottle {
  private readonly recordedAt = new Map<string, Map<string, number>>();

  /** Replaces a Service's warnings, and returns those to record now. */
  update(key: string, warnings: EventDetails[], now = performance.now()): EventDetails[] {
    const known = this.recordedAt.get(key);
    const isDue = ({ message }: EventDetails): boolean => now - (known?.get(message) ?? -Infinity) >= REPEAT_MS;
    const times = warnings.map(
      (event) => [event.message, isDue(event) ? now : (known?.get(event.message) ?? now)] as const,
    );
    if (times.length > 0) this.recordedAt.set(key, new Map(times));
    else this.recordedAt.delete(key);
    return warnings.filter(isDue);
  }
}
