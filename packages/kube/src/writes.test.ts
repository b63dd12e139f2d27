import { type Pod, Pods } from "@nodeyard/types";
import { expect, it } from "vitest";
import type { Client } from "./client.ts";
import { saveStatus, setFinalizer } from "./writes.ts";

/** Each write returns what it would have sent. */
const client = {
  patch: async (...args: unknown[]) => ({ patch: args[2] }),
  update: async (_: unknown, { status }: Pod, options: object) => ({ update: status, ...options }),
} as unknown as Client;
const pod: Pod = {
  metadata: { name: "a", resourceVersion: "7", finalizers: ["x", "y"] },
  status: { phase: "Running", reason: "Old" },
};

it.each([
  ["z", true, { patch: { metadata: { resourceVersion: "7", finalizers: ["x", "y", "z"] } } }],
  ["x", false, { patch: { metadata: { resourceVersion: "7", finalizers: ["y"] } } }],
  ["x", true, pod],
  ["z", false, pod],
])("sets the finalizer %s to %s, and writes only a change", async (finalizer, isPresent, expected) => {
  expect(await setFinalizer(client, Pods, pod, { finalizer, isPresent })).toEqual(expected);
});

it.each([
  [{ phase: "Failed" }, { update: { phase: "Failed", reason: "Old" }, subresource: "status" }],
  [{ reason: undefined }, { update: { phase: "Running" }, subresource: "status" }],
  [{ phase: "Running", message: undefined }, pod],
])("merges the status %o, and writes only a change", async (fields, expected) => {
  expect(await saveStatus(client, Pods, pod, fields)).toStrictEqual(expected);
});
