import { ApiError } from "@nodeyard/kube";
import { VirtualMachines } from "@nodeyard/types";
import { expect, it } from "vitest";
import { classifyCreateError } from "./create-error.ts";

const denied = (cause: string) => `admission webhook "validator.harvesterhci.io" denied the request: ${cause}`;

it.each([
  [500, denied("storage insufficient resources due to resource quota"), "QuotaExceeded"],
  [500, denied("the volume is in use"), "InvalidTemplate"],
  [409, denied("the volume is in use"), "InvalidTemplate"],
  [422, denied('user "u" is not allowed to access image default/os'), "Forbidden"],
  [403, "exceeded quota: q", "QuotaExceeded"],
  [403, 'User "u" cannot create resource "virtualmachines"', "Forbidden"],
  [400, 'strict decoding error: unknown field "metadata.lables"', "InvalidTemplate"],
  [401, "Unauthorized", undefined],
  [500, 'Internal error occurred: failed calling webhook "validator.harvesterhci.io": connection refused', undefined],
  [500, "etcdserver: request timed out", undefined],
  [409, 'virtualmachines.kubevirt.io "m" already exists', undefined],
])("the reply %i, %s, is the refusal %s", (code, message, reason) => {
  expect(classifyCreateError(new ApiError("POST", code, { message }), VirtualMachines, "vms")?.reason).toBe(reason);
});

it.each([
  ["vms", "NamespaceNotFound"],
  [undefined, undefined],
])("a 404 about %s is the refusal %s", (name, reason) => {
  expect(classifyCreateError(new ApiError("POST", 404, { details: { name } }), VirtualMachines, "vms")?.reason).toBe(
    reason,
  );
});
