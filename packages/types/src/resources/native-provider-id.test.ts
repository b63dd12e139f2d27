import { expect, it } from "vitest";
import type { MachineClaim } from "./machine-claim.ts";
import { getNativeId, getNodeyardId, listNodeNames } from "./native-provider-id.ts";

it.each([
  [true, "aws:///z/i-1", "aws:///z/i-1", ["m"]],
  [true, "gce://p/z/vm-1", "gce://p/z/vm-1", ["m", "vm-1"]],
  [true, "gce://p/z/m", "gce://p/z/m", ["m"]],
  [true, "nodeyard://team/other", undefined, ["m"]],
  [true, undefined, undefined, ["m"]],
  [undefined, "gce://p/z/vm-1", undefined, ["m"]],
])(
  "nativeProviderID %s and the report %s give the ID %s and the names %j",
  (nativeProviderID, providerID, id, names) => {
    const claim = { metadata: { name: "m" }, spec: { nativeProviderID }, status: { providerID } } as MachineClaim;
    expect([getNativeId(claim), listNodeNames(claim)]).toEqual([id, names]);
  },
);

it.each([
  ["aws:///z/i-1", "nodeyard://team/noted"],
  ["nodeyard://team/own", "nodeyard://team/own"],
  [undefined, undefined],
])("an annotated object with the ID %s has the nodeyard:// ID %s", (providerID, expected) => {
  const metadata = { annotations: { "nodeyard.dev/provider-id": "nodeyard://team/noted" } };
  expect(getNodeyardId({ metadata, spec: { providerID } })).toBe(expected);
  expect(getNodeyardId({ metadata, spec: {}, status: { providerID } })).toBe(expected);
});
