// Whether each provider is running, measured by the shim's own clock from the changes to its heartbeat.
import { type Informer, whenAborted } from "@nodeyard/kube";
import { type NodeProvider, PROVIDER_HEARTBEAT_MS } from "@nodeyard/types";

/** Short, because a dead provider looks alive for this long, and a late heartbeat only delays a replacement. */
const CURRENT_MS = PROVIDER_HEARTBEAT_MS * 1.5;
/** After a longer gap it may be the shim that was cut off, and the heartbeat that it finds may be old. */
const MAX_GAP_MS = PROVIDER_HEARTBEAT_MS * 3;

export class Heartbeats {
  private readonly seen = new Map<string, { time: number; at: number; isCurrent: boolean }>();

  constructor(private readonly now: () => number = () => performance.now()) {}

  async run(providers: Pick<Informer<NodeProvider>, "onChange">, signal: AbortSignal): Promise<void> {
    const unsubscribe = providers.onChange(({ key, after }) => this.observe(key, after));
    await whenAborted(signal);
    unsubscribe();
  }

  /** Call it with each version of a NodeProvider. The first proves nothing, because its age is unknown. */
  observe(name: string, provider: NodeProvider | undefined): void {
    const [last, time] = [this.seen.get(name), Date.parse(provider?.status?.heartbeatTime ?? "") || 0];
    if (last?.time === time) return;
    const at = this.now();
    const isRenewed = last !== undefined && time > last.time && at - last.at < MAX_GAP_MS;
    // A provider that cannot read its infrastructure keeps its last node types.
    this.seen.set(name, { time, at, isCurrent: isRenewed && provider?.status?.phase !== "Failed" });
  }

  /** How much longer the provider's node types count as current. Zero if they do not. */
  getRemainingMs(name: string): number {
    const last = this.seen.get(name);
    return last?.isCurrent ? Math.max(0, last.at + CURRENT_MS - this.now()) : 0;
  }
}
