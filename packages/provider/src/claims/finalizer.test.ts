import { expect, it } from "vitest";
import { isMachineFinalizer } from "./finalizer.ts";

it.each([
  ["nodeyard.dev/kubevirt-machine", true],
  ["nodeyard.dev/terraform-machine", true],
  ["nodeyard.dev/ssh-machine", true],
  ["nodeyard.dev/custom.my-cloud-machine", true],
  ["nodeyard.dev/kubeVirt-machine", false],
  ["example.org/ssh-machine", false],
])("%s is a back end's finalizer: %s", (finalizer, expected) => {
  expect(isMachineFinalizer(finalizer)).toBe(expected);
});
