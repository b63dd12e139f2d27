import { hasCode } from "@nodeyard/kube";
import type { Step } from "./diagnosis.ts";

/** The reads that the user may not make. The answer does without them, and says so. */
export class SkippedChecks {
  private readonly findings = new Map<string, string>();

  /** Undefined if the read is forbidden. */
  async attempt<T>(subject: string, read: Promise<T>): Promise<T | undefined> {
    try {
      return await read;
    } catch (error) {
      if (!hasCode(error, 403)) throw error;
      this.add(subject, error.status.message ?? "the read is forbidden");
      return undefined;
    }
  }

  add(subject: string, why: string): void {
    this.findings.set(subject, why);
  }

  get steps(): Step[] {
    const steps = [...this.findings].map(([name, why]) => ({ kind: "check", name, finding: `was skipped: ${why}` }));
    return steps.sort((a, b) => a.name.localeCompare(b.name));
  }
}
