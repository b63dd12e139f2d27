import { createCapacityLookup } from "@nodeyard/auto-nodes/pools";
import type { PublishedType, ResourceList } from "@nodeyard/types";
import { expect, it } from "vitest";
import { gpu, large, setUpPool, small } from "../test-fixtures.ts";
import { OfferingBackoffs } from "./backoff.ts";
import { buildInstanceTypes, computeRevision } from "./offerings.ts";

function build(written: object, types: PublishedType[], usage: ResourceList = {}, labelKeys: string[] = []) {
  const { pool, poolTypes } = setUpPool(written, types);
  return buildInstanceTypes(poolTypes, createCapacityLookup(pool, usage, new OfferingBackoffs()), labelKeys);
}
const listOfferings = (...args: Parameters<typeof build>) =>
  build(...args).map(({ name, offerings: [first] }) => `${name} ${first?.available} ${first?.reservationCapacity}`);

it("makes an offering unavailable where it would pass a limit, or is sold out", () => {
  expect(listOfferings({ limits: { cpu: 10 } }, [small, large, { ...gpu, available: 0 }], { cpu: 4 })).toEqual([
    "small true undefined",
    "large false undefined",
    "gpu false undefined",
  ]);
});

it("offers a full reservation under deleteFirst only where deleting a machine would help", () => {
  const types = [small, large, { ...gpu, available: 0, full: true }, { ...gpu, name: "no-image", available: 0 }];
  expect(listOfferings({ deleteFirst: true, limits: { cpu: 4 } }, types, { cpu: 4 })).toEqual([
    "small true 0",
    "large false 0",
    "gpu true 0",
    "no-image false 0",
  ]);
});

it("gives all offerings of a reservation the highest count, and a finite one", () => {
  const limited = { deleteFirst: true, limits: { cpu: 10 } };
  expect(listOfferings(limited, [small, large])).toEqual(["small true 5", "large true 5"]);
  expect(listOfferings(limited, [small, large], { cpu: 4 })).toEqual(["small true 3", "large false 3"]);
  expect(listOfferings({ deleteFirst: true }, [small])).toEqual(["small true 100000"]);
});

it("keeps an unavailable on-demand offering under deleteFirst, so that older nodes do not drift", () => {
  const onDemand = { key: "karpenter.sh/capacity-type", operator: "In", values: ["on-demand"] };
  expect(build({ deleteFirst: true }, [small])[0]?.offerings[1]).toMatchObject({
    available: false,
    requirements: expect.arrayContaining([onDemand]),
  });
});

it.each([
  [{ overhead: { kubeReserved: { pods: 1 } } }, "InvalidKubeReserved"],
  [{ overhead: { kubeReserved: { cpu: -1 } } }, "InvalidKubeReserved"],
  [{ overhead: { kubeReserved: { memory: "4Gi" } } }, "NothingAllocatable"],
  [{ resources: { cpu: -2 } }, "NegativeResources"],
])("makes a type with %j unavailable", (change, reason) => {
  const types = [{ ...small, ...change }];
  expect(listOfferings({}, types)).toEqual(["small false undefined"]);
  expect(setUpPool({}, types).poolTypes.types).toMatchObject([{ reason }]);
});

it("denies a label that the type lacks, but never a deprecated one", () => {
  const deprecated = "beta.kubernetes.io/instance-type";
  const types = build({}, [small, { ...large, properties: { [deprecated]: "old" } }], {}, [deprecated, "rack"]);
  expect(types[0]?.requirements).toContainEqual({ key: "rack", operator: "DoesNotExist" });
  expect(types.flatMap(({ requirements }) => requirements.map(({ key }) => key))).not.toContain(deprecated);
});

it.each([
  ["availability", false, 2],
  ["a reservation's count", true, 3],
])("changes the revision with %s", (_, deleteFirst, distinct) => {
  const { pool, poolTypes } = setUpPool({ deleteFirst, limits: { nodes: 2 } });
  const revisions = [0, 1, 2].map((nodes) =>
    computeRevision(poolTypes, createCapacityLookup(pool, { nodes }, new OfferingBackoffs()), []),
  );
  expect(new Set(revisions).size).toBe(distinct);
  expect(revisions[1]).not.toBe(revisions[2]);
});
