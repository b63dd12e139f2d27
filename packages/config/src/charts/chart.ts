import type { Definition } from "@nodeyard/types";
import type * as z from "zod";
import { validateConfig } from "../loader/load.ts";
import type { Problem } from "../problem.ts";

export interface Chart {
  schema: z.ZodObject;
  /** The host's CRDs that it ships. */
  definitions: Definition[];
  /** Keys that it hands to another chart's service, whose reference has them. */
  passedKeys?: string[];
  /** The problems that its service would report at start-up, if installed in that namespace. */
  validate(values: unknown, namespace: string): Problem[];
}

export function defineChart<Config>(
  schema: z.ZodObject & z.ZodType<Config>,
  definitions: Definition[],
  check?: (config: Config, flags: { namespace: string }, written: unknown) => Problem[],
): Chart {
  return {
    schema,
    definitions,
    validate: (values, namespace) =>
      validateConfig<Config>(values, { schema, check: (config) => check?.(config, { namespace }, values) ?? [] })
        .problems,
  };
}
