import { Controller } from "@nodeyard/kube";
import { expect, it } from "vitest";
import { Metrics } from "./metrics.ts";

const log = { debug() {}, info() {}, warn() {}, error() {} };
const read = async (metrics: Metrics, name: string) =>
  (await metrics.text()).split("\n").flatMap((line) => (line.startsWith(`nodeyard_${name}`) ? line.slice(9) : []));

it("starts a series at 0 for each combination of known labels", async () => {
  const metrics = new Metrics();
  metrics.counter("c_total", "Help.", { a: ["x", "y"], b: [1] });
  metrics.histogram("h", "Help.", { a: ["x"] }, [5]);
  metrics.gauge("g", "Help.", { a: ["x"], b: [] });
  expect(await read(metrics, "c_total")).toEqual(['c_total{a="x",b="1"} 0', 'c_total{a="y",b="1"} 0']);
  expect(await read(metrics, "h_count")).toEqual(['h_count{a="x"} 0']);
  expect(await read(metrics, "g{")).toEqual([]);
});

it("a live gauge adds up its readers, and is 0 for what they no longer give", async () => {
  const metrics = new Metrics();
  const gauge = metrics.liveGauge("g", "Help.", { pool: ["a"] });
  const term = new AbortController();
  let pool = "removed";
  gauge.follow(() => [[{ pool }, 2]], term.signal);
  gauge.follow(() => [[{ pool }, 1]], term.signal);
  gauge.follow(() => [[{ pool }, 100]], AbortSignal.abort());
  expect(await read(metrics, "g{")).toEqual(['g{pool="a"} 0', 'g{pool="removed"} 3']);
  pool = "a";
  expect(await read(metrics, "g{")).toEqual(['g{pool="a"} 3', 'g{pool="removed"} 0']);
  term.abort();
  expect(await read(metrics, "g{")).toEqual(['g{pool="a"} 0', 'g{pool="removed"} 0']);
});

it("a queue's depth moves while its worker hangs, is 0 after the term, and the counts go on in the next", async () => {
  const metrics = new Metrics();
  let finish = (): void => undefined;
  const reconcile = () => new Promise<void>((resolve) => (finish = resolve));
  const controller = new Controller({ name: "c", log, metrics, reconcile, workers: 1 });
  const term = new AbortController();
  const running = controller.run(term.signal);
  expect(await read(metrics, "reconciles_total")).toContain('reconciles_total{controller="c",result="error"} 0');

  for (const key of ["a", "b", "c"]) controller.enqueue(key);
  await expect.poll(() => read(metrics, "queue_depth")).toEqual(['queue_depth{controller="c"} 2']);
  term.abort();
  expect(await read(metrics, "queue_depth")).toEqual(['queue_depth{controller="c"} 0']);
  finish();
  await running;

  await new Controller({ name: "c", log, metrics, reconcile }).run(AbortSignal.abort());
  expect(await read(metrics, "reconcile_seconds_count")).toEqual(['reconcile_seconds_count{controller="c"} 1']);
});
