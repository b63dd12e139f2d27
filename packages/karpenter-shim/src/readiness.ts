import type { Log } from "@nodeyard/kube";
import type { Service } from "@nodeyard/service";
import type { ShimMetrics } from "./metrics.ts";
import type { NotReadyReason } from "./not-ready-reason.ts";

/** Shows in the log, the metrics and the readiness probe why the leader adds and removes no nodes. */
export class LeaderReadiness {
  private cause?: NotReadyReason;
  private readonly log: Log;

  constructor(
    service: Service,
    private readonly blocked: ShimMetrics["blocked"],
  ) {
    this.log = service.log;
    service.readyWhen("a fix to the cause that the log and `nodeyard status` give", () => !this.cause);
  }

  set(cause: NotReadyReason | undefined): void {
    if (cause?.message === this.cause?.message) return;
    if (this.cause) this.blocked.set({ reason: this.cause.reason }, 0);
    this.cause = cause;
    if (!cause) return;
    this.blocked.set({ reason: cause.reason }, 1);
    this.log.error({ reason: cause.reason, detail: cause.message }, "cannot serve the tenant");
  }
}
