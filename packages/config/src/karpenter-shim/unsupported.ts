// vCluster's keys that we do not support. They are rejected, because a setting must not be ignored silently.
import * as z from "zod";

/** The key may be written as long as it is empty or switched off, as in a copy of vCluster's defaults. */
export function rejectIfSet(alternative: string): z.ZodOptional<z.ZodUnknown> {
  return z
    .unknown()
    .refine((value) => !isInUse(value), `is not supported. ${alternative}`)
    .optional();
}

/** Whether a value sets anything, at any depth, outside a section with `enabled: false`. */
export function isInUse(value: unknown): boolean {
  if (typeof value !== "object" || value === null) return !!value;
  return !("enabled" in value && value.enabled === false) && Object.values(value).some(isInUse);
}
