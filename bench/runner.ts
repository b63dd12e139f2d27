import { parseOptions, UsageError } from "@nodeyard/config";

/** Without `atLeast` or `atMost`, a figure is only shown. */
export interface Figure {
  name: string;
  value: number;
  atLeast?: number;
  atMost?: number;
}

export type Benchmark = () => Promise<Figure[]>;

interface Result {
  name: string;
  value: number;
  target: number | null;
  met: boolean;
}

const OPTIONS = { json: { help: "print only JSON" } } as const;

/** Runs the named benchmarks, or all, and returns what to print. A missed target is a result, not an error. */
export async function runBenchmarks(
  args: string[],
  benchmarks: Record<string, Benchmark>,
  prepare: () => Promise<void>,
): Promise<string> {
  const { options, operands } = parseOptions(args, OPTIONS);
  const known = Object.keys(benchmarks);
  const unknown = operands.find((name) => !known.includes(name));
  if (unknown) throw new UsageError(`There is no benchmark "${unknown}". There are ${known.join(", ")}.`);

  await prepare();
  const figures: Figure[] = [];
  for (const [name, benchmark] of Object.entries(benchmarks)) {
    if (operands.length === 0 || operands.includes(name)) figures.push(...(await benchmark()));
  }
  return options.json ? `${JSON.stringify(figures.map(toResult))}\n` : figures.map(formatLine).join("");
}

function toResult({ name, value, atLeast, atMost }: Figure): Result {
  const met = value >= (atLeast ?? -Infinity) && value <= (atMost ?? Infinity);
  return { name, value: Number(value.toPrecision(4)), target: atLeast ?? atMost ?? null, met };
}

function formatLine(figure: Figure): string {
  const { name, value, target, met } = toResult(figure);
  const bound = figure.atLeast === undefined ? "at most" : "at least";
  const outcome = target === null ? "" : ` (${bound} ${target}: ${met ? "met" : "MISSED"})`;
  return `${String(value).padStart(8)}  ${name}${outcome}\n`;
}
