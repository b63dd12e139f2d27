// The only module that imports prom-client, so that moving to its successor is one line.
import { setMaxListeners } from "node:events";
import type { ControllerMetrics } from "@nodeyard/kube";
import { collectDefaultMetrics, Counter, Gauge, Histogram, Registry } from "prom-client";

const SECONDS = [0.001, 0.005, 0.025, 0.1, 0.5, 2.5, 10, 60];

/** The values of each label that are known in advance. Their series start at 0, or `increase()` would miss the first event. */
export type KnownLabels<Label extends string> = Record<Label, readonly (string | number)[]>;
type Labels<Label extends string> = Record<Label, string | number>;

/** Gives a gauge its values at a scrape. */
export type GaugeReader<Label extends string> = () => (readonly [labels: Labels<Label>, value: number])[];

/** A gauge that cannot freeze: it is read at each scrape, and a series that no reader gives any more is 0. */
export interface LiveGauge<Label extends string> {
  /** Reads until the signal aborts. The values of several readers add up. */
  follow(read: GaugeReader<Label>, signal: AbortSignal): void;
}

export class Metrics implements ControllerMetrics {
  private readonly registry = new Registry();
  readonly contentType = this.registry.contentType;
  private readonly sources: (() => Promise<Buffer[]>)[] = [];
  private readonly controllers = new Set<string>();

  private readonly reconciles = this.counter("reconciles_total", "Finished reconciles.", {
    controller: [],
    result: [],
  });
  private readonly reconcileSeconds = this.histogram("reconcile_seconds", "Time for one reconcile.", {
    controller: [],
  });
  private readonly queueDepth = this.liveGauge("queue_depth", "Keys that wait to be reconciled.", { controller: [] });

  constructor() {
    collectDefaultMetrics({ register: this.registry });
  }

  counter<Label extends string = never>(name: string, help: string, known?: KnownLabels<Label>): Counter<Label> {
    const counter = new Counter(this.buildOptions(name, help, known));
    for (const labels of listCombinations(known)) counter.inc(labels, 0);
    return counter;
  }

  gauge<Label extends string = never>(name: string, help: string, known?: KnownLabels<Label>): Gauge<Label> {
    const gauge = new Gauge(this.buildOptions(name, help, known));
    for (const labels of listCombinations(known)) gauge.set(labels, 0);
    return gauge;
  }

  liveGauge<Label extends string = never>(name: string, help: string, known?: KnownLabels<Label>): LiveGauge<Label> {
    const readers = new Set<GaugeReader<Label>>();
    const seen = new Map(listCombinations(known).map((labels) => [JSON.stringify(labels), labels]));
    const collect = (): void => {
      for (const labels of seen.values()) gauge.set(labels, 0);
      for (const [labels, value] of [...readers].flatMap((read) => read())) {
        seen.set(JSON.stringify(labels), labels);
        gauge.inc(labels, value);
      }
    };
    const gauge = new Gauge({ ...this.buildOptions(name, help, known), collect });
    return {
      follow(read, signal) {
        if (signal.aborted) return;
        readers.add(read);
        setMaxListeners(0, signal);
        signal.addEventListener("abort", () => readers.delete(read), { once: true });
      },
    };
  }

  histogram<Label extends string>(
    name: string,
    help: string,
    known: KnownLabels<Label>,
    buckets = SECONDS,
  ): Histogram<Label> {
    const histogram = new Histogram({ ...this.buildOptions(name, help, known), buckets });
    for (const labels of listCombinations(known)) histogram.zero(labels);
    return histogram;
  }

  trackController(controller: string, getQueueDepth: () => number, signal: AbortSignal): void {
    this.queueDepth.follow(() => [[{ controller }, getQueueDepth()]], signal);
    // A controller runs again in each term, and its counts go on.
    if (this.controllers.has(controller)) return;
    this.controllers.add(controller);
    for (const result of ["success", "error"]) this.reconciles.inc({ controller, result }, 0);
    this.reconcileSeconds.zero({ controller });
  }

  recordReconcile({ controller, result, seconds }: Parameters<ControllerMetrics["recordReconcile"]>[0]): void {
    this.reconciles.inc({ controller, result });
    this.reconcileSeconds.observe({ controller }, seconds);
  }

  /** Appends another process's exposition to each scrape. It must not reject, or have a family that this one has. */
  addSource(read: () => Promise<Buffer[]>): void {
    this.sources.push(read);
  }

  /** This process's own metrics. */
  text(): Promise<string> {
    return this.registry.metrics();
  }

  /** The whole exposition, in parts, so that a large source is not copied. */
  async scrape(): Promise<(string | Buffer)[]> {
    // These come first, because a gauge may say how they went.
    const others = await Promise.all(this.sources.map((read) => read()));
    return [await this.text(), ...others.flat()];
  }

  private buildOptions<Label extends string>(
    name: string,
    help: string,
    known?: KnownLabels<Label>,
  ): { name: string; help: string; labelNames: Label[]; registers: Registry[] } {
    const labelNames = Object.keys(known ?? {}) as Label[];
    return { name: `nodeyard_${name}`, help, labelNames, registers: [this.registry] };
  }
}

function listCombinations<Label extends string>(known?: KnownLabels<Label>): Labels<Label>[] {
  return Object.entries<KnownLabels<Label>[Label]>(known ?? {}).reduce(
    (all, [name, values]) => all.flatMap((labels) => values.map((value) => ({ ...labels, [name]: value }))),
    [{} as Labels<Label>],
  );
}
