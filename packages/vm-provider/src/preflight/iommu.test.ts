import { expect, it } from "vitest";
import { checkIommuGroups } from "./iommu.ts";

const device = (name: string, change = {}) => ({
  metadata: { name },
  status: { nodeName: "h", iommuGroup: "7", resourceName: "a.io/audio", kernelDriverInUse: "snd_hda_intel", ...change },
});
const gpu = (name: string) => device(name, { resourceName: "a.io/gpu" });
const check = (other: ReturnType<typeof device>, count = 1) =>
  checkIommuGroups([gpu("on-gpu"), other], ({ metadata }) => metadata.name.startsWith("on-"), { "a.io/gpu": count });

it("a device is unusable while the host holds another of its IOMMU group", () => {
  expect(check(device("audio")).problems.get("h")).toContain(
    "group 7, which the host still uses. Enable passthrough for audio",
  );
});

it.each([
  ["is enabled too", device("on-audio")],
  ["has no driver", device("audio", { kernelDriverInUse: undefined })],
  ["is a bridge", device("bridge", { kernelDriverInUse: "pcieport" })],
  ["is in another group", device("audio", { iommuGroup: "8" })],
  ["is in another host", device("audio", { nodeName: "other" })],
])("a device is usable when another %s", (_, other) => {
  expect(check(other)).toEqual({ problems: new Map(), warnings: [] });
});

it("two GPUs of one group get a warning, unless a VM takes both", () => {
  expect([1, 2].map((count) => check(gpu("on-second"), count).warnings.length)).toEqual([1, 0]);
});
