// The only module that imports prom-client, so that moving to its successor is one line.
import type { ControllerMetrics } from "@nodeyard/kube";
import { collectDefaultMetrics, Counter, Gauge, Histogram, Registry } from "prom-client";

const SECONDS = [0.001, 0.005, 0.025, 0.1, 0.5, 2.5, 10, 60];

export class Metrics implements ControllerMetrics {
  private readonly registry = new Registry();
  readonly contentType = this.registry.contentType;

  private readonly reconciles = this.counter("reconciles_total", "Finished reconciles.", ["controller", "result"]);
  private readonly reconcileSeconds = this.histogram("reconcile_seconds", "Time for one reconcile.", ["controller"]);
  private readonly queueDepth = this.gauge("queue_depth", "Keys that wait to be reconciled.", ["controller"]);

  constructor() {
    collectDefaultMetrics({ register: this.registry });
  }

  counter<Label extends string>(name: string, help: string, labelNames: Label[] = []): Counter<Label> {
    return new Counter({ ...this.buildOptions(name), help, labelNames });
  }

  gauge<Label extends string>(name: string, help: string, labelNames: Label[] = []): Gauge<Label> {
    return new Gauge({ ...this.buildOptions(name), help, labelNames });
  }

  histogram<Label extends string>(name: string, help: string, labelNames: Label[] = []): Histogram<Label> {
    return new Histogram({ ...this.buildOptions(name), help, labelNames, buckets: SECONDS });
  }

  recordReconcile({
    controller,
    result,
    seconds,
    queueDepth,
  }: Parameters<ControllerMetrics["recordReconcile"]>[0]): void {
    this.reconciles.inc({ controller, result });
    this.reconcileSeconds.observe({ controller }, seconds);
    this.queueDepth.set({ controller }, queueDepth);
  }

  text(): Promise<string> {
    return this.registry.metrics();
  }

  private buildOptions(name: string): { name: string; registers: Registry[] } {
    return { name: `nodeyard_${name}`, registers: [this.registry] };
  }
}
