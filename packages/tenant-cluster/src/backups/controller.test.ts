import { afterEach, beforeEach, expect, it, vi } from "vitest";
import { BackupController } from "./controller.ts";

beforeEach(() => vi.useFakeTimers());
afterEach(() => vi.useRealTimers());

/** A backup is always due, because the store lists none. */
function createController() {
  const state = { isEtcdUp: false, saved: 0, problem: undefined as string | undefined };
  const controller = new BackupController({
    sidecar: { status: {}, runningRecord: { cluster: { version: "v1.34.3" } }, log: { info() {} }, updateReport() {} },
    config: { backups: { schedule: "* * * * *", keep: 1 } },
    etcd: {
      catchUp: () => (state.isEtcdUp ? Promise.resolve() : Promise.reject(new Error("connection refused"))),
      readSnapshot() {},
    },
    store: { prune() {}, listNames: () => [], save: () => state.saved++ },
    metrics: { gauge: () => ({ set() {} }) },
    setProblem: (message?: string) => (state.problem = message),
  } as never);
  const reconcileAfter = async (ms: number) => {
    vi.advanceTimersByTime(ms);
    await controller.reconcile();
    return { saved: state.saved, problem: state.problem };
  };
  return { state, reconcileAfter };
}

it("a backup that is due waits for an etcd that starts, or restarts, and reports no failure", async () => {
  const { state, reconcileAfter } = createController();
  expect(await reconcileAfter(0)).toEqual({ saved: 0, problem: undefined });
  state.isEtcdUp = true;
  expect(await reconcileAfter(5000)).toEqual({ saved: 1, problem: undefined });
  state.isEtcdUp = false;
  expect(await reconcileAfter(3_600_000)).toEqual({ saved: 1, problem: undefined });
});

it("a backup that has waited a minute for etcd is reported as failed, until one is taken", async () => {
  const { state, reconcileAfter } = createController();
  await reconcileAfter(0);
  expect(await reconcileAfter(60_000)).toEqual({ saved: 0, problem: "A backup has failed: connection refused." });
  state.isEtcdUp = true;
  expect(await reconcileAfter(5000)).toEqual({ saved: 1, problem: undefined });
});
