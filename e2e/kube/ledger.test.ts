import { Ledger, LedgerError, readReservations, type Reservation } from "@nodeyard/kube";
import { ConfigMaps, namespaced } from "@nodeyard/types";
import { describe, expect, it } from "vitest";
import { refuseWrites } from "../support/admission-policy.ts";
import { createUniqueName, labForFile } from "../support/lab.ts";

const cluster = await (await labForFile()).addCluster("api", { kind: "api-only" });
const admin = cluster.client;
const newRef = () => ({ namespace: "default", name: createUniqueName("ledger") });
const machine = { account: "pool", resources: { nodes: 1 } };
const large = { ...machine, note: "x".repeat(400_000) };
const listIds = async ({ ref }: Ledger) => [...readReservations(await admin.get(ConfigMaps, ref)).keys()].sort();
const collectOutcomes = async (changes: Promise<unknown>[]) =>
  (await Promise.allSettled(changes)).map((each) => (each.status === "rejected" ? each.reason.reason : "done"));

describe.concurrent("a ledger", () => {
  it("that is full refuses only the entries that do not fit, and has capacity again after a release", async () => {
    const ledger = new Ledger(admin, newRef());
    for (const id of ["a", "b", "small"]) await ledger.reserve(id, id === "small" ? machine : large, {});
    // The first goes alone, and the others share a write.
    const changes = [ledger.reserve("a", large, {}), ledger.release("small"), ledger.reserve("c", large, {})];
    expect(await collectOutcomes(changes)).toEqual(["done", "done", "LedgerFull"]);
    await expect(ledger.check()).rejects.toThrow(`ConfigMap default/${ledger.ref.name}, has reached the 1 MiB`);
    await ledger.release("a");
    await ledger.check();
    expect([ledger.problem, await listIds(ledger)]).toEqual([undefined, ["b"]]);
  });

  it("that may not grow still releases, and notices when it may again", async ({ expect }) => {
    const ledger = new Ledger(admin, newRef());
    await Promise.all(["a", "b"].map((id) => ledger.reserve(id, machine, {})));
    const allow = await refuseWrites(
      admin,
      ConfigMaps,
      `object.metadata.name == '${ledger.ref.name}' && 'c' in object.data`,
      {
        metadata: { ...ledger.ref },
        data: { c: "{}" },
      },
    );
    const changes = [ledger.reserve("a", machine, {}), ledger.reserve("c", machine, {}), ledger.release("b")];
    expect(await collectOutcomes(changes)).toEqual(["done", "LedgerRefused", "done"]);
    await expect(ledger.check()).rejects.toBeInstanceOf(LedgerError);
    expect(ledger.problem!.publicMessage).not.toMatch(/default|ledger-/);
    await allow();
    await expect.poll(() => ledger.check().then(() => ledger.problem)).toBeUndefined();
    expect(await listIds(ledger)).toEqual(["a"]);
  });

  it("decides by what is stored, not by what it last wrote", async ({ expect }) => {
    const ref = newRef();
    const [ledger, other] = [new Ledger(admin, ref), new Ledger(admin, ref)];
    const reserve = (id: string) => ledger.reserve(id, machine, { nodes: 2 });
    await reserve("a");
    await other.reserve("b", machine, {});
    expect(await reserve("c")).toBe("nodes");
    await other.release("b");
    expect(await reserve("c")).toBeUndefined();
    await other.release("c");
    expect([await reserve("c"), await listIds(ledger)]).toEqual([undefined, ["a", "c"]]);
    expect((await admin.get(ConfigMaps, ref))!.metadata.managedFields).toBeUndefined();
  });

  it("knows that an entry is absent only once it has read the ledger", async ({ expect }) => {
    const ref = newRef();
    await new Ledger(admin, ref).reserve("earlier", machine, {});
    const ledger = new Ledger(admin, ref);
    expect(ledger.isKnownAbsent("earlier")).toBe(false);
    await ledger.reserve("own", machine, {});
    expect(["earlier", "own", "next"].map((id) => ledger.isKnownAbsent(id))).toEqual([false, false, true]);
  });

  it("names a quota that refuses it", async ({ expect }) => {
    await cluster.addNamespace("tight");
    const quota = { metadata: { namespace: "tight", name: "none" }, spec: { hard: { "count/configmaps": "0" } } };
    const ResourceQuotas = namespaced("v1", "ResourceQuota");
    const stored = await admin.create(ResourceQuotas, quota);
    const status = { hard: quota.spec.hard, used: quota.spec.hard };
    await admin.update(ResourceQuotas, { ...stored, status }, { subresource: "status" });
    const reserve = () => new Ledger(admin, { ...newRef(), namespace: "tight" }).reserve("a", machine, {});
    await expect.poll(() => collectOutcomes([reserve()])).toEqual(["LedgerQuotaExceeded"]);
  });

  it.for(["deleted", "restored"])("that was %s counts what exists before it checks a limit", async (fate) => {
    let searches = 0;
    const findEntries = (known: ReadonlyMap<string, Reservation>) => {
      searches++;
      return Promise.resolve(new Map([["found", machine], ...known]));
    };
    const ledger = new Ledger(admin, newRef(), { findEntries });
    const reserve = (id: string) => ledger.reserve(id, machine, { nodes: 3 });
    await reserve("released");
    const { data } = (await admin.get(ConfigMaps, ledger.ref))!;
    await ledger.release("released");
    expect([await reserve("a"), await reserve("b"), searches]).toEqual([undefined, undefined, 1]);

    if (fate === "deleted") await admin.delete(ConfigMaps, ledger.ref);
    else await admin.update(ConfigMaps, { metadata: ledger.ref, data });
    // A release does not search, and must not make the ledger look complete.
    await ledger.release("released");
    expect([await reserve("c"), searches, await listIds(ledger)]).toEqual(["nodes", 2, ["a", "b", "found"]]);
  });

  it("counts the restored entries that do not fit", async () => {
    const found = new Map(["a", "b", "c"].map((id) => [id, large]));
    const ledger = new Ledger(admin, newRef(), { findEntries: () => Promise.resolve(found) });
    for (const id of ["d", "e"]) expect(await ledger.reserve(id, machine, { nodes: 3 })).toBe("nodes");
    expect(await listIds(ledger)).toEqual(["a", "b"]);
  });
});
