import { LedgerError } from "@nodeyard/kube";
import type { PublishedType } from "@nodeyard/types";
import { expect, it } from "vitest";
import { OfferingBackoffs } from "../../instance-types/backoff.ts";
import type { JoinTarget } from "../../join/join-check.ts";
import { DELETED, fakeClaim, fakeLister, fakeNodeClaim, gpu, large, setUpPool, small } from "../../test-fixtures.ts";
import { Launcher } from "./launcher.ts";
import type { LaunchFailure } from "./request.ts";

type Overrides = Partial<ConstructorParameters<typeof Launcher>[0]>;

/** The attempts fail as listed, and then succeed. The types cost more in the order small, large, gpu. */
async function launch(failures: LaunchFailure[], overrides: Overrides = {}, types?: PublishedType[]) {
  const { resolver, poolTypes } = setUpPool({}, types);
  const calls: string[] = [];
  const launcher = new Launcher({
    claims: fakeLister(),
    resolver,
    joinCheck: { result: { version: "v1.34.0" } as JoinTarget },
    backoffs: new OfferingBackoffs(),
    ledger: { problem: undefined },
    provisioner: { wakeAfterDeletion: () => calls.push("wake") },
    attemptLaunch: async ({ type, attempt }) => failures[calls.push(`${type.name} ${attempt}`) - 1] ?? fakeClaim(),
    ...overrides,
  });
  const result = await launcher.launch(fakeNodeClaim(), poolTypes).then(
    () => "launched",
    (error) => `${error.kind}: ${error.message}`,
  );
  return [...calls, result];
}

const refused = { cause: { reason: "OutOfStock" }, isNameTaken: true };
const noType = (causes: string) => `InsufficientCapacity: pool pool has no node type to launch (${causes})`;

it.each<[string, LaunchFailure[], string[]]>([
  ["takes the cheapest type", [], ["small 0", "launched"]],
  ["tries the next type under the next name after a refusal", [refused], ["small 0", "large 1", "launched"]],
  [
    "keeps the name if no claim was created",
    [{ cause: { reason: "InvalidUserData" } }],
    ["small 0", "large 0", "launched"],
  ],
  [
    "tries the same type again after an earlier call's refusal",
    [{ ...refused, isFromEarlierCall: true }],
    ["small 0", "small 1", "launched"],
  ],
  [
    "skips only the types that would pass the same limit",
    [refused, { cause: { limit: "cpu" } }],
    ["small 0", "large 1", "gpu 1", "launched"],
  ],
  [
    "wakes Karpenter when all are refused",
    [refused, refused, refused],
    ["small 0", "large 1", "gpu 2", "wake", noType("small: OutOfStock; large: OutOfStock; gpu: OutOfStock")],
  ],
])("%s", async (_, failures, expected) => {
  expect(await launch(failures)).toEqual(expected);
});

it("asks once at a limit on nodes, and does not wake Karpenter", async () => {
  const limit = "the pool's limit on nodes is reached";
  expect(await launch([{ cause: { limit: "nodes" } }], {}, [small, large])).toEqual([
    "small 0",
    noType(`small: ${limit}; large: ${limit}`),
  ]);
});

it("does not ask for a type that is sold out or in back-off", async () => {
  const backoffs = new OfferingBackoffs();
  backoffs.recordFailure({ provider: "vms", type: "small", zone: "b" }, "JoinTimeout");
  expect(await launch([], { backoffs }, [small, { ...gpu, available: 0 }])).toEqual([
    noType("small: JoinTimeout; gpu: NoCapacity"),
  ]);
});

it("stops at the first type when the ledger cannot be written", async () => {
  const ledger = { problem: new LedgerError("LedgerFull", { name: "secret-name" }) };
  expect(await launch([{ cause: { reason: "LedgerFull" } }], { ledger })).toEqual([
    "small 0",
    expect.stringMatching(/^InsufficientCapacity: No machine can be added. The ledger, a ConfigMap on the host,/),
  ]);
});

it.each([
  ["returns the machine", fakeClaim(), ["launched"]],
  ["passes over the deleted claim", fakeClaim({ metadata: DELETED }), ["small 0", "launched"]],
  [
    "passes over the refused claim",
    fakeClaim({ status: { conditions: [{ type: "Admitted", status: "False" }] } }),
    ["small 0", "launched"],
  ],
])("%s of an earlier call", async (_, claim, expected) => {
  expect(await launch([], { claims: fakeLister(claim) })).toEqual(expected);
});

it.each([
  [undefined, "undefined: the tenant has not been checked yet"],
  [{ reason: "NotJoinable", message: "no tokens" }, "NodeClassNotReady: no tokens"],
])("launches nothing while the join check says %j", async (result, expected) => {
  expect(await launch([], { joinCheck: { result } })).toEqual([expected]);
});
