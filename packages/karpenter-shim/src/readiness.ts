import type { Log } from "@nodeyard/kube";
import type { Service } from "@nodeyard/service";
import type { ShimMetrics } from "./metrics.ts";
import type { NotReadyReason } from "./not-ready-reason.ts";

/** Shows in the log, the metrics and the readiness probe why the leader adds and removes no nodes. */
export class LeaderReadiness {
  private cause?: NotReadyReason;
  private hasOutage = false;
  private readonly log: Log;

  constructor(
    service: Service,
    private readonly blocked: ShimMetrics["blocked"],
  ) {
    this.log = service.log;
    service.readyWhen("a fix to the cause that the log and `nodeyard status` give", () => !this.cause);
  }

  /** It stays ready meanwhile. A tenant may start after its shim, and `helm install --wait` would wait for both. */
  setOutage(outage: NotReadyReason | undefined): void {
    if (this.hasOutage === !!outage) return;
    this.hasOutage = !!outage;
    this.blocked.set({ reason: "TenantUnreachable" }, Number(this.hasOutage));
    if (outage) this.log.error({ reason: outage.reason, detail: outage.message }, "cannot serve the tenant");
    else this.log.info({}, "the tenant is no longer reported as unreachable");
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
