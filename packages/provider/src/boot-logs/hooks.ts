import type { BootLog, JoinFailure, MachineClaim } from "@nodeyard/types";
import type { BackEnd } from "../back-end.ts";

/** What the steps of a claim call. Each takes a few seconds at most, and never rejects. */
export interface BootLogHooks {
  /** Before the claim shows the failure, because the shim then deletes it at once, and reports what it shows. */
  captureFailure(claim: MachineClaim, backEnd: BackEnd, failure: BootLog["failure"]): Promise<JoinFailure | undefined>;
  /** A kill before the destroy repeats it, and a later one finds the final log stored. */
  captureBeforeDestroy(claim: MachineClaim, backEnd: BackEnd): Promise<void>;
}
