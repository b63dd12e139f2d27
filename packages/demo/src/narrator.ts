import { until } from "@nodeyard/lab";
import { getErrorMessage } from "@nodeyard/types";

/** Prints what happens, and when. Times count from the start of the step. */
export class Narrator {
  private readonly started = performance.now();
  private stepStarted = this.started;

  constructor(private readonly signal: AbortSignal) {}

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

  /** Waits for an API server to show something. */
  waitFor<T>(awaited: string, probe: () => Promise<T | undefined | false | "">, timeoutSeconds = 30): Promise<T> {
    return until(awaited, probe, { signal: this.signal, timeoutMs: timeoutSeconds * 1000 });
  }

  get elapsed(): string {
    return formatElapsed(this.started);
  }

  print(line: string): void {
    process.stdout.write(`${line}\n`);
  }
}

export function verify(isTrue: unknown, expectation: string): asserts isTrue {
  if (!isTrue) throw new Error(`Expected ${expectation}.`);
}

function formatElapsed(time: number): string {
  return `${((performance.now() - time) / 1000).toFixed(1)} s`;
}
