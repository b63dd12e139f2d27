// Schemas for the values that users write in config files. Each turns what is written into one normal form.
import * as z from "zod";
import { parseDuration } from "./duration.ts";
import { getErrorMessage } from "./error-message.ts";
import { checkLabelKey, checkLabelValue, DNS_LABEL } from "./names.ts";
import type { Labels } from "./objects.ts";
import { findUnitMistake, parseQuantity } from "./quantity.ts";
import { checkRequirement, parseSelector, type Selector, toSelector } from "./selector.ts";
import { parseToleration, TAINT_EFFECTS } from "./toleration.ts";

/** Turns a function that throws into a zod transform that reports. */
export function toTransform<In, Out>(read: (input: In) => Out): (input: In, context: z.RefinementCtx) => Out {
  return (input, context) => {
    try {
      return read(input);
    } catch (error) {
      context.addIssue({ code: "custom", message: getErrorMessage(error) });
      return z.NEVER;
    }
  };
}

function checkAmount(quantity: string | number): string {
  if (parseQuantity(quantity) < 0n) throw new Error(`${quantity} is negative. Write zero or more.`);
  return String(quantity);
}

export const dnsLabel = z
  .string()
  .max(63)
  .regex(DNS_LABEL, `is not a valid name. Use lower-case letters, digits and "-", with no "-" at either end.`);

/** YAML reads an unquoted `true` or `4` as a boolean or number, where the user meant text. */
export const text = z.union([z.string(), z.number(), z.boolean()]).transform(String);

export const anyMap = z.record(z.string(), z.unknown());

export const labelKey = z.string().transform(toTransform(checkLabelKey));
export const labelValue = text.transform(toTransform(checkLabelValue));
export const labels = z.record(labelKey, labelValue);
export const quantity = z.union([z.string(), z.number()]).transform(toTransform(checkAmount));
export const resources = z.record(z.string(), quantity).superRefine((list, context) => {
  for (const [name, amount] of Object.entries(list)) {
    const message = findUnitMistake(name, amount);
    if (message) context.addIssue({ code: "custom", path: [name], message });
  }
});
export const milliseconds = z.union([z.string(), z.number()]).transform(String).transform(toTransform(parseDuration));

export const expression = z
  .strictObject({
    key: labelKey,
    operator: z.enum(["In", "NotIn", "Exists", "DoesNotExist", "Gt", "Lt"]),
    values: z.array(labelValue).optional(),
  })
  .transform(toTransform(checkRequirement));

/** Each form requires a key, so that a plain map with a bad value is not mistaken for one of them. */
const withExpressions = z.strictObject({ matchLabels: labels.optional(), matchExpressions: z.array(expression) });
const withLabels = z.strictObject({ matchLabels: labels });

/** A kubectl selector string, a map of labels, or a Kubernetes label selector. */
export const selector = z.union([z.string(), withExpressions, withLabels, labels]).transform(
  toTransform((written): Selector => {
    if (typeof written === "string") return parseSelector(written);
    if (Object.values(written).every((value) => typeof value === "string")) return toSelector(written as Labels);
    const { matchLabels = {}, matchExpressions = [] } = written as Partial<z.infer<typeof withExpressions>>;
    return [...toSelector(matchLabels), ...matchExpressions];
  }),
);

export const taint = z.strictObject({ key: labelKey, value: labelValue.optional(), effect: z.enum(TAINT_EFFECTS) });

const tolerationObject = z
  .strictObject({
    key: labelKey.optional(),
    operator: z.enum(["Equal", "Exists"]).optional(),
    value: labelValue.optional(),
    effect: z.enum(TAINT_EFFECTS).optional(),
    tolerationSeconds: z.int().optional(),
  })
  .refine((t) => t.key !== undefined || t.operator === "Exists", "has no key. Add one, or set operator: Exists.")
  .refine((t) => t.operator !== "Exists" || !t.value, "has both a value and operator: Exists. Remove one of them.")
  .refine(
    (t) => t.tolerationSeconds === undefined || t.effect === "NoExecute",
    "has tolerationSeconds, which needs effect: NoExecute.",
  );

export const toleration = z
  .union([z.string(), tolerationObject])
  .transform(toTransform((written) => (typeof written === "string" ? parseToleration(written) : written)));
