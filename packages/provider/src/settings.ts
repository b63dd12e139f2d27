import { formatPath, limitLines, validateConfig } from "@nodeyard/config";
import type * as z from "zod";
import { PermanentFailure } from "./back-end.ts";

/** Checks free-form settings. The failure names each key, cause and fix, after `where`, such as `spec.custom.settings`. */
export function parseSettings<Settings>(schema: z.ZodType<Settings>, settings: unknown, where: string): Settings {
  const { config, problems } = validateConfig(settings ?? {}, { schema });
  if (config !== undefined) return config;
  const lines = problems.map(({ path, message }) => `${formatPath([where, ...path])}: ${message}`);
  throw new PermanentFailure("InvalidSettings", limitLines(lines).join(" "));
}
