import { Controller, hasCode, type ReconcileResult, saveStatus, whenAborted } from "@nodeyard/kube";
import {
  BOOT_LOG_NOT_SAVED,
  BOOT_LOGS_SECRET,
  type BootLog,
  getErrorMessage,
  getMachineId,
  isBeingDestroyed,
  type JoinFailure,
  type MachineClaim,
  MachineClaims,
  toKey,
} from "@nodeyard/types";
import type { BackEnd } from "../back-end.ts";
import { canAdopt } from "../claims/adoption-rules.ts";
import { findOwner } from "../claims/rebuild-ledger.ts";
import type { Context } from "../context.ts";
import { type Capture, captureOutput } from "./capture.ts";
import type { BootLogHooks } from "./hooks.ts";
import { DEFAULT_SLOW_BOOT_MS, getBootState, getFailure, getReadTime, type LastRead } from "./schedule.ts";
import { BootLogStore } from "./store.ts";

/** After this, the work goes on and the write finishes by itself. */
const SAVE_WAIT_MS = 3000;

/** Keeps the evidence of machines that do not join. Nothing that goes wrong here fails a claim, or stops its destroy. */
export class BootLogs implements BootLogHooks {
  /** By the key of a claim: the machines that this process has seen booting, and not yet Ready. */
  private readonly pending = new Map<string, { uid?: string; last?: LastRead }>();
  private readonly store: BootLogStore;

  /** The context holds this object, so it is passed as a function. */
  constructor(
    host: Context["host"],
    private readonly getContext: () => Context,
  ) {
    this.store = new BootLogStore(host, (id) => getContext().claims.byIndex("machine", id).map(getBootState)[0]);
  }

  /** It has workers of its own, so that a slow read delays no build. */
  createController(): Controller {
    const { claims, log, metrics } = this.getContext();
    const reconcile = (key: string): Promise<ReconcileResult> => this.reconcile(key);
    return new Controller({ name: "boot-logs", log, metrics, workers: 8, reconcile }).watch(claims);
  }

  async captureFailure(
    claim: MachineClaim,
    backEnd: BackEnd,
    failure: BootLog["failure"],
  ): Promise<JoinFailure | undefined> {
    const capture = await this.capture(claim, backEnd, { failure, isFinal: false });
    this.pending.set(toKey(claim.metadata), { uid: claim.metadata.uid, last: { at: Date.now(), state: "failed" } });
    return capture.output ? capture.joinFailure : claim.status?.joinFailure;
  }

  async captureBeforeDestroy(claim: MachineClaim, backEnd: BackEnd): Promise<void> {
    const state = getBootState(claim);
    if (
      isBeingDestroyed(claim) ||
      state === "ready" ||
      (state === "leaving" && !this.pending.has(toKey(claim.metadata)))
    )
      return;
    await this.capture(claim, backEnd, { failure: getFailure(claim), isFinal: true });
  }

  private async reconcile(key: string): Promise<ReconcileResult> {
    const context = this.getContext();
    const claim = context.claims.get(key);
    if (this.pending.get(key)?.uid !== claim?.metadata.uid) this.pending.delete(key);
    const backEnd = claim && !canAdopt(claim) ? findOwner(context, claim)?.backEnd : undefined;
    if (!claim || !backEnd?.readBootOutput) return undefined;
    const state = getBootState(claim);
    if (state === "ready") return this.forget(claim);

    const { uid } = claim.metadata;
    const { last } = this.pending.get(key) ?? {};
    if (state === "booting") this.pending.set(key, { uid, last });
    const now = Date.now();
    const readAt = getReadTime(claim, { last, now, slowBootMs: backEnd.slowBootMs ?? DEFAULT_SLOW_BOOT_MS });
    if (readAt === undefined) return undefined;
    if (readAt > now) return { afterMs: readAt - now };

    const capture = await this.capture(claim, backEnd, { failure: getFailure(claim), isFinal: false });
    // The claim may have changed during the read. After a conflict, the read is repeated.
    const current = context.claims.get(key);
    if (capture.output && current && current.metadata.uid === uid)
      await saveStatus(context.host, MachineClaims, current, { joinFailure: capture.joinFailure });
    this.pending.set(key, {
      uid,
      last: { at: Date.now(), state, hasStarted: !!(capture.source ?? capture.note), isJoined: capture.isJoined },
    });
    return { afterMs: 0 };
  }

  /** A machine that is Ready needs no evidence. */
  private async forget(claim: MachineClaim): Promise<undefined> {
    const key = toKey(claim.metadata);
    if (this.pending.get(key)?.last?.hasStarted || claim.status?.joinFailure) await this.save(claim);
    this.pending.delete(key);
    if (claim.status?.joinFailure)
      await saveStatus(this.getContext().host, MachineClaims, claim, { joinFailure: undefined });
    return undefined;
  }

  private async capture(
    claim: MachineClaim,
    backEnd: BackEnd,
    outcome: Pick<BootLog, "failure" | "isFinal">,
  ): Promise<Capture> {
    const capture = await captureOutput(this.getContext().host, claim, backEnd);
    const { tenant, pool, providerRef: provider, typeRef: type } = claim.spec;
    const subject = { claim: claim.metadata.name, machineId: getMachineId(claim), tenant, pool, provider, type };
    if (capture.output || outcome.failure || (capture.note && backEnd.readBootOutput))
      await this.save(claim, { ...subject, time: new Date().toISOString(), ...outcome, ...capture });
    return capture;
  }

  private save(claim: MachineClaim, bootLog?: BootLog): Promise<void> {
    return Promise.race([this.write(claim, bootLog), whenAborted(AbortSignal.timeout(SAVE_WAIT_MS))]);
  }

  private async write(claim: MachineClaim, bootLog: BootLog | undefined): Promise<void> {
    const { events, log } = this.getContext();
    const { namespace = "", name } = claim.metadata;
    try {
      await this.store.save(namespace, bootLog);
    } catch (error) {
      const message = hasCode(error, 403)
        ? `Its provider may not write the Secret ${namespace}/${BOOT_LOGS_SECRET}. Upgrade the tenant's chart, which allows get, create, patch and delete on it, and check the namespace's quota.`
        : `Its provider could not write the Secret ${namespace}/${BOOT_LOGS_SECRET}: ${getErrorMessage(error)}`;
      log.warn({ namespace, claim: name, error: getErrorMessage(error) }, "cannot save a boot log");
      if (bootLog) await events.record(MachineClaims, claim, { type: "Warning", reason: BOOT_LOG_NOT_SAVED, message });
    }
  }
}
