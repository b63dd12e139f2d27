import { createCapacityLookup } from "@nodeyard/auto-nodes/pools";
import type { PublishedType, ResourceList } from "@nodeyard/types";
import { describe, expect, it } from "vitest";
import { OfferingBackoffs } from "../instance-types/backoff.ts";
import { GPU, gpu, large, setUpPool, small } from "../test-fixtures.ts";
import { buildPoolStatus, type NodeDemand } from "./status.ts";

/** The pool has one node. */
function getStatus(written: object, types: PublishedType[], demand: Partial<NodeDemand> = {}) {
  const { pool, poolTypes } = setUpPool(written, types);
  const getCapacity = createCapacityLookup(pool, { nodes: 1 }, new OfferingBackoffs());
  return buildPoolStatus(poolTypes, getCapacity, { missingStaticNodes: 0, nodesToReplace: [], ...demand });
}
const broken = { ...small, available: 0, reason: "NoImage" };
const soldOut = { ...small, available: 0, full: true, reason: "MaxCapacityReached" };

it.each([
  [[small], "The pool is ready."],
  [[soldOut], "The pool is ready."],
  [[broken], "All of its node types are unavailable (small: NoImage). The NodeProvider on the host says why."],
  [[broken, large], "Some of its node types are unavailable (small: NoImage). The NodeProvider on the host says why."],
  [
    [{ ...small, resources: { cpu: -1 } }],
    "All of its node types are unavailable (small: NegativeResources). Check their resources and the kubelet's reservations on the host.",
  ],
])("keeps a dynamic pool Available, and names its broken types, case %#", (types, message) => {
  expect(getStatus({}, types)).toMatchObject({ phase: "Available", reason: "Ready", message });
});

it("makes a static pool Pending only while it lacks nodes and capacity", () => {
  expect(getStatus({ quantity: 2 }, [soldOut], { missingStaticNodes: 1 })).toMatchObject({
    phase: "Pending",
    reason: "NoCapacity",
    message: "Waiting for capacity for 1 more of the static nodes (small: MaxCapacityReached).",
  });
  expect(getStatus({ quantity: 2 }, [small], { missingStaticNodes: 1 }).phase).toBe("Available");
  expect(getStatus({ quantity: 1 }, [soldOut]).phase).toBe("Available");
});

describe("a node that is due for replacement", () => {
  const atLimit = { limits: { nodes: 1 } };

  it.each<[string, object, PublishedType[]]>([
    ["has capacity", {}, [small]],
    ["may be deleted first", { ...atLimit, deleteFirst: true }, [small]],
  ])("is not blocked if it %s", (_, pool, types) => {
    expect(getStatus(pool, types, { nodesToReplace: [{}] }).conditions).toEqual([
      { type: "Replaceable", status: "True", reason: "NotBlocked" },
    ]);
  });

  it.each<[object, PublishedType[], ResourceList, string]>([
    [
      atLimit,
      [small],
      {},
      "(small: the pool's limit on nodes is reached). Add capacity for one more, or set deleteFirst on the pool.",
    ],
    [{ deleteFirst: true }, [broken], {}, "(small: NoImage). See the provider on the host."],
    [{}, [small, { ...gpu, available: 0 }], { [GPU]: 1 }, "(gpu: Unavailable). See the provider on the host."],
    [{}, [small], { [GPU]: 1 }, "(no type has its devices). See the provider on the host."],
  ])("is blocked, with the cause and the fix, case %#", (pool, types, size, text) => {
    const message = `A node is due for replacement, and no machine is available for it ${text}`;
    expect(getStatus(pool, types, { nodesToReplace: [size] })).toMatchObject({
      phase: "Available",
      message,
      conditions: [{ status: "False", reason: "ReplacementBlocked", message }],
    });
  });
});
