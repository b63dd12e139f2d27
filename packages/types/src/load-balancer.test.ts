import { expect, it } from "vitest";
import { parseOwnerLease } from "./load-balancer.ts";

it.each([
  ["cloud in this cluster", { isOnHost: false, namespace: "cloud", name: undefined }],
  ["team/cloud-controller-b on host 1a2b3c4d", { isOnHost: true, namespace: "team", name: "cloud-controller-b" }],
  ["../secrets in this cluster", undefined],
  ["", undefined],
])("the owner %j has the Lease %j", (owner, lease) => {
  expect(parseOwnerLease(owner)).toEqual(lease);
});
