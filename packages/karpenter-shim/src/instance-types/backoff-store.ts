import { type Client, Controller, type Log } from "@nodeyard/kube";
import type { Metrics } from "@nodeyard/service";
import { computeDigest, ConfigMaps } from "@nodeyard/types";
import * as z from "zod";
import type { Settings } from "../settings.ts";
import type { OfferingBackoffs } from "./backoff.ts";

const snapshotSchema = z.record(
  z.string(),
  z.object({ failures: z.int().min(1), reason: z.string(), failedAt: z.number(), until: z.number() }),
);

/** Keeps the back-offs on the host. No launch waits for it. */
export class BackoffStore {
  constructor(
    private readonly host: Client,
    private readonly settings: Settings,
    private readonly backoffs: OfferingBackoffs,
    private readonly log: Log,
  ) {}

  async load(): Promise<void> {
    const { config, backoffs = "" } = (await this.host.get(ConfigMaps, this.settings.backoffs))?.data ?? {};
    if (config !== digestMachineSettings(this.settings)) return;
    try {
      this.backoffs.restore(snapshotSchema.parse(JSON.parse(backoffs)));
    } catch {
      this.log.warn({ configMap: this.settings.backoffs.name }, "ignoring stored back-offs that are not valid");
    }
  }

  run(metrics: Metrics, signal: AbortSignal): Promise<void> {
    const { host, settings, backoffs, log } = this;
    const reconcile = async (): Promise<void> => {
      const data = { config: digestMachineSettings(settings), backoffs: JSON.stringify(backoffs.snapshot()) };
      await host.apply(ConfigMaps, { metadata: settings.backoffs, data });
    };
    const controller = new Controller({ name: "back-offs", log, metrics, reconcile });
    backoffs.onSnapshotChange = () => controller.enqueue("all");
    return controller.run(signal);
  }
}

/** A change to these may be the fix, so it ends the back-offs. They can hold passwords, which 16 bits do not give away. */
export function digestMachineSettings({ join, joinNode, kubelet, pools }: Settings): string {
  const poolDigests = [...pools.values()].map((pool) =>
    computeDigest([pool.joinTimeout, pool.initTimeout, pool.properties]),
  );
  return computeDigest([join, joinNode, kubelet, [...new Set(poolDigests)].sort()]).slice(0, 4);
}
