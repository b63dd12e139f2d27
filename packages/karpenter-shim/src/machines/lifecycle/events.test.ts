import type { Node, NodeClaim } from "@nodeyard/types";
import { expect, it } from "vitest";
import { fakeClaim, fakeNode, fakeNodeClaim, GPU } from "../../test-fixtures.ts";
import type { Deadline } from "./deadline.ts";
import { buildAddressEvent, buildDeviceEvent, buildFailedEvent, buildTimeoutEvent } from "./events.ts";

const withGpus = (count: number) => fakeClaim({ annotations: { capacity: JSON.stringify({ cpu: 2, [GPU]: count }) } });
const notReady = fakeNode({ conditions: [] });
const withInitializedMessage = (message: string): NodeClaim => ({
  ...fakeNodeClaim(),
  status: { conditions: [{ type: "Initialized", status: "Unknown", message }] },
});

it("gives a failure's reason, and not its message", () => {
  expect(buildFailedEvent(fakeClaim({ status: { reason: "SubnetFull", message: "on rack-7" } }))).toEqual({
    type: "Warning",
    reason: "MachineFailed",
    message: "The machine of type small failed (SubnetFull). Karpenter will claim another.",
  });
});

it("gives the word for what the join script found, and says that the machine is kept", () => {
  const joinFailure = { step: "install", reason: "DnsFailed", message: "cannot look up mirror.host.example" };
  const claim = fakeClaim({ annotations: { keepUntil: "2026-01-01T02:00:00Z" }, status: { joinFailure } });
  const missed = { at: 0, timeoutMs: 15_000, reason: "JoinTimeout" } as const;
  expect(buildTimeoutEvent(claim, fakeNodeClaim(), undefined, missed).message).toBe(
    "The machine of type small did not join within 15s (DnsFailed). On the host, see `nodeyard logs m`. It is kept until 2026-01-01T02:00:00Z, and Karpenter will claim another if the pool's limits allow.",
  );
});

it.each<[Deadline["reason"], NodeClaim, Node | undefined, string]>([
  [
    "JoinTimeout",
    fakeNodeClaim(),
    undefined,
    "did not join within 15s. On the host, see `nodeyard logs m`, or raise the pool's joinTimeout.",
  ],
  ["InitTimeout", fakeNodeClaim(), notReady, "joined, but was not Ready within 15s."],
  ["InitTimeout", fakeNodeClaim(), undefined, "joined, but was not Ready within 15s."],
  [
    "InitTimeout",
    fakeNodeClaim(),
    fakeNode(),
    "is Ready, but has not advertised nvidia.com/gpu within 15s. It lacks the driver",
  ],
  [
    "InitTimeout",
    withInitializedMessage('StartupTaint "a.org/cold:NoSchedule" still exists'),
    fakeNode(),
    "still had the start-up taint a.org/cold:NoSchedule after 15s.",
  ],
  [
    "InitTimeout",
    withInitializedMessage('KnownEphemeralTaint "a=true:NoExecute" still exists'),
    notReady,
    "still had the start-up taint a=true:NoExecute after 15s.",
  ],
  [
    "InitTimeout",
    withInitializedMessage('StartupTaint "run this" still exists'),
    notReady,
    "joined, but was not Ready",
  ],
])("explains a %s, case %#", (reason, nodeClaim, node, text) => {
  expect(buildTimeoutEvent(withGpus(1), nodeClaim, node, { at: 0, timeoutMs: 15_000, reason })).toMatchObject({
    reason,
    message: expect.stringContaining(`The machine of type small ${text}`),
  });
});

it.each([
  ["lacks its GPU", 1, fakeNode(), "DeviceMissing"],
  ["advertises none", 1, fakeNode({ allocatable: { [GPU]: "0" } }), "DeviceMissing"],
  ["advertises one of two", 2, fakeNode({ allocatable: { [GPU]: "1" } }), undefined],
  ["is not Ready yet", 1, notReady, undefined],
  ["is of a type with none", 0, fakeNode(), undefined],
])("checks the devices of a node that %s", (_, count, node, reason) => {
  expect(buildDeviceEvent(withGpus(count), node)?.reason).toBe(reason);
});

it.each([
  [["10.0.0.1"], ["10.0.0.2"], true, "AddressMismatch"],
  [["10.0.0.1", "10.0.0.2"], ["10.0.0.3", "10.0.0.2"], true, undefined],
  [["10.0.0.1"], ["10.0.0.2"], false, undefined],
  [[], ["10.0.0.2"], true, undefined],
  [["10.0.0.1"], [], true, undefined],
])("compares a machine at %j with a node at %j, Ready: %s", (actual, reported, isReady, reason) => {
  const toAddresses = (list: string[]) => list.map((address) => ({ type: "InternalIP", address }));
  const node = fakeNode({ addresses: toAddresses(reported), ...(!isReady && { conditions: [] }) });
  expect(buildAddressEvent(fakeClaim({ status: { addresses: toAddresses(actual) } }), node)?.reason).toBe(reason);
});
