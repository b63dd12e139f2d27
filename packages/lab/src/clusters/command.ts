export type Flags = Record<string, string | number | boolean>;

/** Go collects garbage less often, which spends some memory to save a good part of the processor time. */
export const GO_GC_ENV = { GOGC: "400", GOMEMLIMIT: "900MiB" };

export function buildCommand(program: string, flags: Flags): string[] {
  return [program, ...Object.entries(flags).map(([name, value]) => `--${name}=${value}`)];
}
