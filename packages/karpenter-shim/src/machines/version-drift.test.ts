import { expect, it } from "vitest";
import { isOutdated } from "./drift.ts";

it.each([
  ["is fresh, from an image with an older kubelet", "v1.34.3", "v1.33.1", false],
  ["was made before an upgrade", "v1.34.1", "v1.34.1", true],
  ["has not registered, and was claimed before an upgrade", "v1.33.1", undefined, true],
  ["was upgraded in place", "v1.33.1", "v1.34.3", false],
  ["has an image that would bring the same patch again", "v1.34.2", "v1.34.0", false],
  ["has an image of an older minor version", "v1.33.2", "v1.33.0", true],
])("decides whether a node is outdated that %s", (_, asked, actual, expected) => {
  expect(isOutdated({ asked, actual, wanted: "v1.34.3" })).toBe(expected);
});
