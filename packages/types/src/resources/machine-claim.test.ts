import { expect, it } from "vitest";
import type { Condition } from "../conditions.ts";
import {
  formatProviderId,
  getChargedResources,
  isRefused,
  type MachineClaim,
  parseProviderId,
} from "./machine-claim.ts";

const claim: MachineClaim = {
  metadata: { namespace: "team", name: "w.1" },
  spec: { providerRef: "p", typeRef: "t", tenant: "team", pool: "w", joinSecretRef: { name: "w.1" } },
};

it("names a claim in its provider ID", () => {
  expect(formatProviderId(claim.metadata)).toBe("nodeyard://team/w.1");
  expect(parseProviderId("nodeyard://team/w.1")).toEqual({ namespace: "team", name: "w.1" });
});

it.each(["", "k3s://a/b", "nodeyard://a", "nodeyard:///b", "nodeyard://a/b/c", "nodeyard://a/..", "nodeyard://a/b?c"])(
  "finds no claim in the provider ID %j",
  (providerId) => expect(parseProviderId(providerId)).toBeUndefined(),
);

it.each<[Condition[], boolean]>([
  [[], false],
  [[{ type: "Admitted", status: "False" }], true],
  [[{ type: "Admitted", status: "Unknown" }], false],
  [[{ type: "Ready", status: "False" }], false],
])("a claim with the conditions %j is refused: %s", (conditions, expected) => {
  expect(isRefused({ ...claim, status: { conditions } })).toBe(expected);
});

it("reads what a claim is charged from its annotation, and nothing without one", () => {
  const metadata = { name: "a", annotations: { "nodeyard.dev/capacity": '{"cpu":"2"}' } };
  expect([getChargedResources({ ...claim, metadata }), getChargedResources(claim)]).toEqual([{ cpu: "2" }, {}]);
});
