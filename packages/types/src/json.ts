import type * as z from "zod";

/** For stored text that someone may have edited. Undefined if it is not JSON of that shape. */
export function parseJson<T>(text: string, schema: z.ZodType<T>): T | undefined {
  try {
    return schema.parse(JSON.parse(text));
  } catch {
    return undefined;
  }
}
