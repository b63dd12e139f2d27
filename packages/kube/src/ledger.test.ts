// The decisions of a ledger. e2e/kube tests its compare-and-swap against a real API server.
import type { ConfigMap } from "@nodeyard/types";
import { expect, it, vi } from "vitest";
import type { Client } from "./client.ts";
import { ApiError } from "./errors.ts";
import { Ledger, type LedgerOptions } from "./ledger.ts";
import { readReservations, sumUsage } from "./reservations.ts";

const machine = { account: "pool", resources: { nodes: 1, cpu: 4 } };

function createLedger(options?: LedgerOptions) {
  let stored: ConfigMap | undefined;
  let version = 0;
  const write = vi.fn(async (_: unknown, { metadata, data }: ConfigMap) => {
    stored = { metadata: { ...metadata, resourceVersion: String(++version) }, data };
    return stored;
  });
  const client = { get: async () => stored, create: write, update: write } as unknown as Client;
  const ledger = new Ledger(client, { namespace: "team", name: "ledger" }, options);
  return { ledger, write, read: () => readReservations(stored) };
}

it("counts a repeated reservation once, keeps accounts apart, and frees what is released", async () => {
  const { ledger, read } = createLedger();
  const reserve = (id: string, account = "pool") => ledger.reserve(id, { ...machine, account }, { nodes: 1 });
  const results = [await reserve("a"), await reserve("a"), await reserve("b"), await reserve("c", "other")];
  expect(results).toEqual([undefined, undefined, "nodes", undefined]);
  await ledger.release("a");
  expect(await reserve("b")).toBeUndefined();
  expect(sumUsage(read().values(), "pool")).toEqual({ nodes: "1", cpu: "4" });
});

it("confirms a reservation under a lowered limit without a write, and checks a changed one", async () => {
  const { ledger, write } = createLedger();
  await ledger.reserve("a", machine, {});
  expect(await ledger.reserve("a", machine, { cpu: 1 })).toBeUndefined();
  expect(await ledger.reserve("a", { ...machine, note: "changed" }, { cpu: 1 })).toBe("cpu");
  expect(write).toHaveBeenCalledTimes(1);
});

it("shows a capacity check every entry but its own", async () => {
  const { ledger } = createLedger();
  for (const id of ["a", "b"]) await ledger.reserve(id, machine, {});
  expect(await ledger.reserve("a", { ...machine, note: 1 }, (others) => [...others.keys()].join())).toBe("b");
});

it("commits the changes that arrive during a write together, within the limit", async () => {
  const { ledger, write } = createLedger();
  const results = await Promise.all(["a", "b", "c", "d"].map((id) => ledger.reserve(id, machine, { cpu: 12 })));
  expect([results, write.mock.calls.length]).toEqual([[undefined, undefined, undefined, "cpu"], 2]);
});

it.each([
  ["a conflict", new ApiError("PUT /x", 409, {}), 21],
  ["its own deletion", new ApiError("PUT /x", 404, { reason: "NotFound", details: { name: "ledger" } }), 21],
  ["a timeout", new Error("timeout"), 1],
])("gives up on %s after a fixed number of writes", async (_, error, writes) => {
  const { ledger, write } = createLedger();
  write.mockRejectedValue(error);
  await expect(ledger.reserve("a", machine, {})).rejects.toThrow(error.message);
  expect(write).toHaveBeenCalledTimes(writes);
});

it("reports a refusal once, and its end when an entry is stored", async () => {
  const { ledger, write } = createLedger();
  const reasons: unknown[] = [];
  ledger.onProblemChange(() => reasons.push(ledger.problem?.reason));
  const refusal = new ApiError("PUT /x", 403, { message: "exceeded quota" });
  write.mockRejectedValueOnce(refusal).mockRejectedValueOnce(refusal);
  for (const id of ["a", "b", "c"]) await ledger.reserve(id, machine, {}).catch(() => undefined);
  expect(reasons).toEqual(["LedgerQuotaExceeded", undefined]);
});

it("restores missing entries once, whatever the limit, and not for a release", async () => {
  const findEntries = vi.fn(async () => Object.entries({ x: machine, y: machine }));
  const { ledger, read } = createLedger({ findEntries });
  await ledger.release("a");
  expect(findEntries).not.toHaveBeenCalled();
  for (const id of ["a", "b"]) expect(await ledger.reserve(id, machine, { nodes: 1 })).toBe("nodes");
  expect([[...read().keys()], findEntries.mock.calls.length]).toEqual([["x", "y"], 1]);
});
