import type { Client } from "@nodeyard/kube";
import { expect, it } from "vitest";
import { OtherControllerWait } from "./other-controller.ts";

function createWait(podName: string, now: () => number) {
  const listPages = async function* () {
    yield { items: [{ metadata: { name: podName } }] };
  };
  return new OtherControllerWait({ listPages } as unknown as Client, now);
}

it.each([
  ["aws-cloud-controller-manager-1a2b3c4d-5f6", 120_000],
  ["gcp-cloud-controller-manager-1a2b3c4d-5f6", 120_000],
  ["harvester-cloud-provider-5f6", 120_000],
  ["coredns-5f6", 0],
])("beside the pod %s, a Node is left alone for %d ms", async (podName, expected) => {
  expect(await createWait(podName, () => 5).computeRemainingMs("a")).toBe(expected);
});

it("each Node has a wait of its own, which ends", async () => {
  let now = 0;
  const wait = createWait("cloud-controller-manager", () => now);
  await wait.computeRemainingMs("a");
  now = 130_000;
  expect([await wait.computeRemainingMs("a"), await wait.computeRemainingMs("b")]).toEqual([0, 120_000]);
});
