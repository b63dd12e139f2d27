import { until } from "@nodeyard/lab";
import { getErrorMessage } from "@nodeyard/types";

/** Prints what happens, and when. Times count from the start of the step. */
export class Narrator {
  private readonly started = performance.now();
  private stepStarted = this.started;
  private deferredLines?: string[];

  constructor(
    private readonly signal: AbortSignal,
    private readonly write = (line: string): unknown => process.stdout.write(`${line}\n`),
  ) {}

  async step<T>(title: string, work: () => Promise<T>): Promise<T> {
    this.print(`\n${title}`);
    this.stepStarted = performance.now();
    try {
      return await work();
    } catch (error) {
      throw new Error(`FAILED: ${title}\n${getErrorMessage(error)}`, { cause: error });
    }
  }

  say(line: string): void {
    this.print(`${formatElapsed(this.stepStarted).padStart(9)}  ${line}`);
  }

  showCommand(words: string[]): void {
    this.print(`  $ ${words.join(" ")}`);
  }

  /** For steps that run beside this one's. It prints nothing until `resume`. */
  createDeferred(): Narrator {
    const narrator = new Narrator(this.signal, this.write);
    narrator.deferredLines = [];
    return narrator;
  }

  resume(): void {
    const lines = this.deferredLines ?? [];
    this.deferredLines = undefined;
    for (const line of lines) this.print(line);
  }

  /** Waits for an API server to show something. */
  waitFor<T>(awaited: string, probe: () => Promise<T | undefined | false | "">, timeoutSeconds = 30): Promise<T> {
    return until(awaited, probe, { signal: this.signal, timeoutMs: timeoutSeconds * 1000 });
  }

  get elapsed(): string {
    return formatElapsed(this.started);
  }

  print(line: string): void {
    if (this.deferredLines) this.deferredLines.push(line);
    else this.write(line);
  }
}

export function verify(isTrue: unknown, expectation: string): asserts isTrue {
  if (!isTrue) throw new Error(`Expected ${expectation}.`);
}

function formatElapsed(time: number): string {
  return `${((performance.now() - time) / 1000).toFixed(1)} s`;
}
