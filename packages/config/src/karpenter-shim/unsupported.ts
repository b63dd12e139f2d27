// Keys of vCluster's that we do not honour. Ignoring one would give the user less than the file says.
import * as z from "zod";

/** It may be written as long as it is empty or switched off, as in a copy of vCluster's defaults. */
export function rejectIfSet(alternative: string): z.ZodOptional<z.ZodUnknown> {
  return z
    .unknown()
    .refine((value) => !isInUse(value), `is not supported. ${alternative}`)
    .optional();
}

export function isInUse(value: unknown): boolean {
  if (typeof value !== "object" || value === null) return !!value;
  return !("enabled" in value && value.enabled === false) && Object.values(value).some(isInUse);
}
