import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { validateConfig } from "../loader/load.ts";
import { formatPath } from "../problem.ts";
import { autoNodes } from "./auto-nodes.ts";

const properties = fc.dictionary(fc.constantFrom("project", "region"), fc.constantFrom("a", "b"));
const requirements = fc.array(
  fc.constantFrom<object>(
    { property: "rack", value: 7 },
    { property: "zone", operator: "NotIn", values: ["a", "b"] },
    { property: "gpu", operator: "NotExists" },
  ),
  { maxLength: 2 },
);
const poolKeys = fc.record(
  {
    properties,
    requirements,
    quantity: fc.nat(3),
    limits: fc.constantFrom({ cpu: 8 }, { nodes: "3" }),
    nodeLabels: fc.constant({ team: "a" }),
    expireAfter: fc.constantFrom("1h", "Never"),
  },
  { requiredKeys: [] },
);
/** Providers with their pools, whose names are unique. */
const providers = fc
  .array(fc.record({ properties, pools: fc.array(poolKeys, { maxLength: 3 }) }), { minLength: 1, maxLength: 3 })
  .map((entries) =>
    entries.map((entry, at) => ({
      ...entry,
      provider: `p${at}`,
      pools: entry.pools.map((keys, index) => ({ ...keys, name: `n${at}-${index}` })),
    })),
  );

const splitByKind = (pools: object[]) => ({
  static: pools.filter((pool) => "quantity" in pool),
  dynamic: pools.filter((pool) => !("quantity" in pool)),
});
const read = (written: unknown) => autoNodes.parse(written)?.sort((a, b) => a.name.localeCompare(b.name));

describe("vCluster's shapes of autoNodes", () => {
  it("give the same pools, with the provider on each pool or around them", () => {
    const property = fc.property(providers, (entries) => {
      const current = entries.map(({ pools, ...entry }) => ({
        ...entry,
        ...splitByKind(pools.map(({ requirements: nodeTypeSelector, ...pool }) => ({ ...pool, nodeTypeSelector }))),
      }));
      const flat = entries.flatMap((entry) =>
        entry.pools.map((pool) => ({
          ...pool,
          provider: entry.provider,
          properties: { ...entry.properties, ...pool.properties },
        })),
      );
      expect(read(current)).toEqual(read(splitByKind(flat)));
      expect(read(current)).toMatchObject(flat.map(({ name, provider }) => ({ name, provider })));
    });
    fc.assert(property, { numRuns: 60 });
  });

  it("give the same pools for a map as for a list of that one map", () => {
    const property = fc.property(providers, ([first]) => {
      const { pools, ...entry } = first!;
      const map = { ...entry, ...splitByKind(pools) };
      expect(read(map)).toEqual(read([map]));
    });
    fc.assert(property, { numRuns: 60 });
  });
});

it.each([
  [[], []],
  [{ dynamic: [] }, []],
  [{}, undefined],
  [{ enabled: false, provider: "p", dynamic: [{ name: "a" }] }, undefined],
  [{ provider: "p", dynamic: [{ name: "a", provider: "own" }] }, [{ provider: "own" }]],
  [{ provider: "p", static: [{ name: "a", quantity: 2 }] }, [{ limits: { nodes: "2" } }]],
  [{ provider: "p", static: [{ name: "a", quantity: 2, limits: { nodes: 3 } }] }, [{ limits: { nodes: "3" } }]],
])("reads %j as the pools %j", (written, pools) => expect({ pools: read(written) }).toMatchObject({ pools }));

it.each([
  [{ dynamic: [{ name: "a" }] }, "dynamic[0].provider"],
  [{ provider: "p", static: [{ name: "a", quantity: 1 }], dynamic: [{ name: "a" }] }, "dynamic[0].name"],
  [["p", "q"].map((provider) => ({ provider, dynamic: [{ name: "a" }] })), "[1].dynamic[0].name"],
  [[{ provider: "p", static: [{ name: "a", quantity: 2, limits: { nodes: 1 } }] }], "[0].static[0].limits"],
  [[{ provider: "p", dynamic: [{ name: "a", quantity: 1 }] }], "[0].dynamic[0].quantity"],
  [[{ dynamic: [{ name: "a" }] }], "[0].provider"],
])("rejects %j at %s", (written, key) => {
  expect(validateConfig(written, { schema: autoNodes }).problems.map(({ path }) => formatPath(path))).toEqual([key]);
});
