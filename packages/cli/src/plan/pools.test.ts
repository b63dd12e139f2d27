import { describe, expect, it } from "vitest";
import { formatCostRange } from "./cost.ts";
import type { Plan } from "./plan.ts";
import { buildCloud, buildValues, FakeHost, LARGE, listRows, SMALL } from "./test-fixtures.ts";

const getCosts = ({ cost }: Plan) => `${formatCostRange(cost.before)} -> ${formatCostRange(cost.after)}`;
const listNotes = ({ tenants }: Plan) =>
  tenants.flatMap(({ pools }) => pools.flatMap(({ notes }) => notes.map(({ reason }) => reason)));
const labelled = { nodeLabels: { a: "1" } };

describe("a static pool of a small and a large machine", () => {
  const [some, blocked] = ["p: may-remove QuantityLowered", "p: replace NodePoolDrifted small NoCapacity"];
  const replaced = "p: replace NodePoolDrifted small";

  it.each<[string, Record<string, object>, string[], string]>([
    ["grows", { p: { quantity: 4 } }, ["p: add 2 small"], "0.7"],
    ["grows past a type's capacity", { p: { quantity: 5 } }, ["p: add 2 small", "p: add 1 large"], "1.1"],
    [
      "grows past its limit",
      { p: { quantity: 4, limits: { cpu: 12 } } },
      ["p: add 1 small", "p: add 1 small NoCapacity"],
      "0.7",
    ],
    ["shrinks", { p: { quantity: 1 } }, [some, some], "0.1 to 0.4"],
    ["is emptied", { p: { quantity: 0 } }, Array(2).fill("p: remove QuantityLowered"), "0"],
    ["drifts at its limit", { p: { quantity: 2, ...labelled } }, [blocked, blocked], "0.2"],
    ["drifts with deleteFirst", { p: { quantity: 2, deleteFirst: true, ...labelled } }, [replaced, replaced], "0.2"],
    [
      "drifts with a spare node",
      { p: { quantity: 2, limits: { nodes: 3 }, ...labelled } },
      [replaced, replaced],
      "0.2",
    ],
    ["is renamed", { q: { quantity: 2 } }, [...Array(2).fill("p: remove PoolRemoved"), "q: add 2 small"], "0.2"],
    [
      "gives way to a dynamic one",
      { q: {} },
      [...Array(2).fill("p: remove PoolRemoved"), "q: add 1 small", "q: add 1 large"],
      "0.5",
    ],
    ["is removed", {}, Array(2).fill("p: remove PoolRemoved"), "0"],
  ])("%s", (_, pools, rows, after) => {
    const host = new FakeHost(buildCloud([{ ...SMALL, maxCapacity: 3 }, LARGE]));
    const plan = host
      .install(buildValues({ p: { quantity: 2 } }), { p: ["small", "large"] })
      .plan({ values: buildValues(pools) });
    expect([listRows(plan), getCosts(plan)]).toEqual([rows, `0.5 -> ${after}`]);
  });
});

describe("a plan", () => {
  const install = (provider = buildCloud()) =>
    new FakeHost(provider).install(buildValues({ p: {} }), { p: ["small", "small"] });

  it("keeps every machine if the values have no list of pools", () => {
    expect(listRows(install().plan({ values: {} }))).toEqual([]);
  });

  it("removes nothing for a lower limit", () => {
    const plan = install().plan({ values: buildValues({ p: { limits: { cpu: 3 } } }) });
    expect([listRows(plan), listNotes(plan)]).toEqual([[], ["AboveLimit"]]);
  });

  it("has no type for a replacement that lacks the machine's devices", () => {
    const gpu = { ...SMALL, resources: { ...SMALL.resources, "nvidia.com/gpu": 1 } };
    const plan = install(buildCloud([gpu, LARGE])).plan({ provider: buildCloud([LARGE]) });
    expect([listRows(plan)[0], getCosts(plan)]).toEqual(["p: replace TypeNotInPool NoType", "0.2 -> 0.2"]);
  });

  it.each([
    ["ssh", { hosts: [{ address: "rack-1", hostKey: "key" }] }],
    ["bcm", { nodes: ["rack-1"] }],
  ])("has no capacity to replace a machine on a type's only host under %s", (kind, hosts) => {
    const buildRack = (cpu: number) => ({
      ...buildCloud(),
      spec: { [kind]: { nodeTypes: [{ ...SMALL, resources: { cpu, memory: "4Gi" }, ...hosts }] } },
    });
    const host = new FakeHost(buildRack(2)).install(buildValues({ p: {} }), { p: ["small"] });
    expect(listRows(host.plan({ provider: buildRack(4) }))).toEqual(["p: replace TypeChanged small NoCapacity"]);
  });

  it("counts a new price only for a machine that has none on its claim", () => {
    const host = install();
    delete host.claims[0]!.status;
    const plan = host.plan({ provider: buildCloud([{ ...SMALL, cost: 0.134 }]) });
    expect([listRows(plan), listNotes(plan), getCosts(plan)]).toEqual([[], ["PriceChanged"], "0.2 -> 0.234"]);
  });

  it("never takes an unknown cost for 0", () => {
    const host = install();
    host.providers = [];
    delete host.claims[0]!.status;
    const values = buildValues({ p: {}, q: { quantity: 1e9 } });
    expect(getCosts(host.plan({ values }))).toBe("at least 0.1 -> at least 0.1");
    expect(host.plan({ values }).tenants[0]!.pools[1]).toMatchObject({
      counts: { add: 1e9 },
      cost: { after: { min: null, max: null } },
    });
  });

  it("leaves out the machines that are going", () => {
    const host = install();
    host.claims[0]!.metadata.deletionTimestamp = "2026-01-01T00:00:00Z";
    expect(getCosts(host.plan({ values: buildValues({}) }))).toBe("0.1 -> 0");
  });

  it("has every tenant of a changed NodeProvider, and they share its capacity", () => {
    const host = install().install(buildValues({ q: {} }), { q: ["small"] }, "other");
    const plan = host.plan({ provider: buildCloud([{ ...LARGE, maxCapacity: 2 }]) });
    expect(listRows(plan)).toEqual([
      ...Array(2).fill("p: replace TypeNotInPool large"),
      "q: replace TypeNotInPool large NoCapacity",
    ]);
    expect(host.plan({ provider: { ...buildCloud(), metadata: { name: "unused" } } }).tenants).toEqual([]);
  });
});
