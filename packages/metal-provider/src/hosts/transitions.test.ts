import { describe, expect, it } from "vitest";
import { ALLOCATION, buildAccess, buildHost, FAILURE, HOOK } from "../test-fixtures.ts";
import type { HostState } from "./record.ts";
import { applyAction, finishReset, quarantineHost } from "./transitions.ts";

describe("the operator's annotation", () => {
  const apply = (action: string, state: HostState) => {
    const metadata = { name: "host", annotations: { "nodeyard.dev/action": action, other: "kept" } };
    const host = buildHost({ metadata, state, loan: ALLOCATION, lastTenant: "team", seals: ["digest"] });
    return { ...host, ...applyAction(host) };
  };
  const unchanged = { loan: ALLOCATION, lastTenant: "team", seals: ["digest"] };

  it.each<[string, HostState, object]>([
    ["abandon", "Resetting", { ...unchanged, state: "Checking", loan: undefined }],
    [
      "reimaged",
      "Resetting",
      { state: "Checking", loan: undefined, lastTenant: undefined, seals: [], hardware: undefined },
    ],
    ["abandon", "Lent", { ...unchanged, state: "Lent" }],
    ["reimaged", "Joining", { ...unchanged, state: "Joining" }],
    ["mistyped", "Resetting", { ...unchanged, state: "Resetting" }],
  ])("%s on a host that is %s is applied and removed", (action, state, expected) => {
    const host = apply(action, state);
    expect(host).toMatchObject(expected);
    expect(host.metadata.annotations).toEqual({ other: "kept" });
  });

  it("changes nothing when it is absent", () => {
    expect(applyAction(buildHost())).toEqual({});
  });
});

it.each([
  [{}, { state: "Free" }],
  [{ hooks: { reimage: HOOK } }, { state: "Reimaging", reimageId: expect.any(String) }],
  [{ hooks: { reimage: HOOK }, allowReuse: true }, { state: "Free" }],
])("after a reset, a host with %j becomes %j", (access, expected) => {
  expect(finishReset(buildAccess(access))).toEqual(expected);
});

it.each<[HostState, object | undefined]>([
  ["Joining", FAILURE],
  ["Lent", undefined],
  ["Resetting", undefined],
])("a quarantine while %s gives the claim the failure %j", (state, failure) => {
  expect(quarantineHost(buildHost({ state, loan: ALLOCATION }), FAILURE)).toEqual({
    quarantine: FAILURE,
    loan: { ...ALLOCATION, failure },
  });
});
