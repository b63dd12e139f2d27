// Whether each provider is running, judged by the shim's own clock from the changes to its heartbeat.
import { type NodeProvider, PROVIDER_HEARTBEAT_MS } from "@nodeyard/types";

/** Short, because a dead provider looks alive for this long, and a late heartbeat only delays a replacement. */
const CURRENT_MS = PROVIDER_HEARTBEAT_MS * 1.5;
/** After a longer gap it may be the shim that was cut off, and the heartbeat that it finds may be old. */
const MAX_GAP_MS = PROVIDER_HEARTBEAT_MS * 3;

export class Heartbeats {
  private readonly seen = new Map<string, { time: number; at: number; isCurrent: boolean }>();

  constructor(private readonly now: () => number = () => performance.now()) {}

  /** Call it with each version of a NodeProvider. The first proves nothing, because its age is unknown. */
  observe(name: string, provider: NodeProvider | undefined): void {
    const [last, time] = [this.seen.get(name), Date.parse(provider?.status?.heartbeatTime ?? "") || 0];
    if (last?.time === time) return;
    const at = this.now();
    const isRenewed = last !== undefined && time > last.time && at - last.at < MAX_GAP_MS;
    // A provider that cannot read its infrastructure keeps its last catalogue.
    this.seen.set(name, { time, at, isCurrent: isRenewed && provider?.status?.phase !== "Failed" });
  }

  /** How much longer the provider's catalogue counts as evidence. Zero if it does not. */
  remainingMs(name: string): number {
    const last = this.seen.get(name);
    return last?.isCurrent ? Math.max(0, last.at + CURRENT_MS - this.now()) : 0;
  }
}
