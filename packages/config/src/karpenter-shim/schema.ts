import type * as z from "zod";
import { nestProblems, type Problem } from "../problem.ts";
import { findBatchProblems } from "./batch.ts";
import { type Config, fields } from "./fields.ts";
import { findJoinProblems, findKubeadmOnlySettings } from "./join-checks.ts";
import { findNodeProblems } from "./node-checks.ts";

function addIssues(context: z.RefinementCtx, problems: Iterable<Problem>): void {
  for (const { path, message } of problems) context.addIssue({ code: "custom", path, message });
}

export const configSchema = fields.superRefine((config: Config, context) => {
  addIssues(context, findKubeadmOnlySettings(config));
  // After an invalid value, zod passes what was written in place of the parsed value, and these could not read it.
  if (context.issues.length === 0) addIssues(context, findNodeProblems(config));
  if (context.issues.length === 0) addIssues(context, findJoinProblems(config));
  if (context.issues.length === 0) addIssues(context, nestProblems(["batch"], findBatchProblems(config.batch)));
});
