// A pool's durations and budgets, limited to what Karpenter can use.
import { field, parseDuration } from "@nodeyard/types";
import * as z from "zod";
import { checkSchedule } from "./cron.ts";

/** A Go duration overflows at 292 years. One NodePool with a longer one stops Karpenter from reading any NodePool. */
export const MAX_DURATION_MS = 2_500_000 * 3_600_000;
export const MAX_BUDGETS = 50;
export const MAX_NODES = 2 ** 31 - 1;

function parseBoundedDuration(text: string): number {
  const milliseconds = parseDuration(text);
  if (milliseconds > MAX_DURATION_MS) throw new Error("is too long for Karpenter. Write at most 2500000h.");
  return milliseconds;
}

/** Karpenter's schema takes whole hours, minutes and seconds only. */
export const duration = field.text.transform(
  field.toTransform((text) => (text === "Never" ? text : `${Math.ceil(parseBoundedDuration(text) / 1000)}s`)),
);

function toWholeMinutes(text: string): string {
  const minutes = parseBoundedDuration(text) / 60_000;
  if (minutes < 1 || !Number.isInteger(minutes))
    throw new Error("must be whole minutes. Write 30m or 8h, for example.");
  return `${minutes}m`;
}

const budget = z
  .strictObject({
    nodes: field.text.refine(
      (text) => /^(100|\d{1,2})%$/.test(text) || (/^\d+$/.test(text) && Number(text) <= MAX_NODES),
      "is not a valid budget. Write a count, or 0% to 100%.",
    ),
    schedule: z.string().transform(field.toTransform(checkSchedule)).optional(),
    duration: z.string().transform(field.toTransform(toWholeMinutes)).optional(),
    reasons: z
      .array(z.enum(["Underutilized", "Empty", "Drifted", "Unhealthy"]))
      .refine(
        (reasons) => reasons.length > 0,
        "is empty, so the budget would never apply. Name a reason, or remove it.",
      )
      .transform((reasons) => [...new Set(reasons)])
      .optional(),
  })
  .refine((b) => !b.schedule === !b.duration, "has only one of schedule and duration. Set both, or neither.");

export type Budget = z.infer<typeof budget>;

/** What Karpenter gives a pool that has no budgets. */
export const DEFAULT_BUDGETS: Budget[] = [{ nodes: "10%" }];

export const budgets = z
  .array(budget)
  .refine(({ length }) => length <= MAX_BUDGETS, `has more than Karpenter takes. Keep at most ${MAX_BUDGETS}.`)
  .optional();
