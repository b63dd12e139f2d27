import { readFileSync } from "node:fs";

export interface ComparisonOptions {
  rounds: number;
  callsPerRound: number;
  concurrency: number;
  /** Runs after each round, off the clock. */
  reset?: () => Promise<unknown>;
}

/**
 * Calls per second for each candidate and round. The candidates take turns in rotating order, after one round that
 * is not counted, so that a noisy moment or a warming cache favours none.
 */
export async function compareThroughput<Name extends string>(
  candidates: Record<Name, () => Promise<unknown>>,
  { rounds, callsPerRound, concurrency, reset }: ComparisonOptions,
): Promise<Record<Name, number[]>> {
  const names = Object.keys(candidates) as Name[];
  const rates = Object.fromEntries(names.map((name) => [name, [] as number[]])) as Record<Name, number[]>;
  for (let round = 0; round <= rounds; round++) {
    const first = round % names.length;
    for (const name of [...names.slice(first), ...names.slice(0, first)]) {
      let left = callsPerRound;
      const started = performance.now();
      const caller = async (): Promise<void> => {
        while (left-- > 0) await candidates[name]();
      };
      await Promise.all(Array.from({ length: concurrency }, caller));
      if (round > 0) rates[name].push((callsPerRound * 1000) / (performance.now() - started));
    }
    await reset?.();
  }
  return rates;
}

export function median(values: number[]): number {
  const sorted = values.toSorted((a, b) => a - b);
  const middle = (sorted.length - 1) / 2;
  return ((sorted[Math.floor(middle)] ?? NaN) + (sorted[Math.ceil(middle)] ?? NaN)) / 2;
}

/** Round by round, so that each ratio compares neighbours in time. */
export function medianRatio(rates: number[], baseline: number[]): number {
  return median(rates.map((rate, round) => rate / (baseline[round] ?? NaN)));
}

/** The most that the process has ever had resident, on Linux. */
export function readPeakMemoryMiB(pid: number): number {
  return readMemoryMiB(pid, "VmHWM");
}

/** What one more such process costs. The rest of its resident size is its program, which all processes share. */
export function readPrivateMemoryMiB(pid: number): number {
  return readMemoryMiB(pid, "RssAnon");
}

export function readMemoryMiB(pid: number, field: "VmHWM" | "VmRSS" | "RssAnon"): number {
  return Number(new RegExp(`${field}:\\s+(\\d+)`).exec(readFileSync(`/proc/${pid}/status`, "utf8"))?.[1]) / 1024;
}

/** Processor time so far, with that of children that have ended. */
export function readCpuSeconds(pid: number): number {
  const fields = readFileSync(`/proc/${pid}/stat`, "utf8").split(") ")[1]?.split(" ") ?? [];
  return sumTicks(fields.slice(11, 15));
}

/** The whole computer's processor time so far: all but idle and waiting for the disk. */
export function readBusySeconds(): number {
  const [, ...fields] = readFileSync("/proc/stat", "utf8").split(/\s+/, 8);
  return sumTicks(fields.toSpliced(3, 2));
}

/** In seconds, at Linux's 100 ticks a second. */
function sumTicks(ticks: string[]): number {
  return ticks.reduce((sum, each) => sum + Number(each), 0) / 100;
}

/** Of a process that has at most one. */
export function findChild(pid: number): number | undefined {
  return Number(readFileSync(`/proc/${pid}/task/${pid}/children`, "utf8")) || undefined;
}

/** 16 at once. */
export async function runInParallel<T>(items: T[], work: (item: T, index: number) => Promise<unknown>): Promise<void> {
  const entries = items.entries();
  const worker = async (): Promise<void> => {
    for (const [index, item] of entries) await work(item, index);
  };
  await Promise.all(Array.from({ length: 16 }, worker));
}
