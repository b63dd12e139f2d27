import type { Log } from "@nodeyard/kube";
import type { Service } from "@nodeyard/service";
import type { Instruments } from "./instruments.ts";
import type { Obstacle } from "./obstacle.ts";

/** Shows in the log, the metrics and the readiness probe why the leader adds and removes no nodes. */
export class Blockage {
  private cause?: Obstacle;
  private readonly log: Log;

  constructor(
    service: Service,
    private readonly instruments: Instruments,
  ) {
    this.log = service.log;
    service.readyWhen("a fix to the cause that the log and `nodeyard status` give", () => !this.cause);
  }

  set(cause: Obstacle | undefined): void {
    if (cause?.message === this.cause?.message) return;
    if (this.cause) this.instruments.blocked.set({ reason: this.cause.reason }, 0);
    this.cause = cause;
    if (!cause) return;
    this.instruments.blocked.set({ reason: cause.reason }, 1);
    this.log.error({ reason: cause.reason, detail: cause.message }, "cannot serve the tenant");
  }
}
