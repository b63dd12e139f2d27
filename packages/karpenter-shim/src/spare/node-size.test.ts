import { expect, it } from "vitest";
import { computeNodeSize } from "./node-size.ts";

const allocatable = { cpu: "2", memory: "2000Mi", pods: "110", "nvidia.com/gpu": "2" };

it.each([
  [{}, { cpu: "1800m", memory: "1800Mi", "nvidia.com/gpu": "2" }],
  [
    { cpu: "333m", memory: "999Mi" },
    { cpu: "1500m", memory: "900Mi", "nvidia.com/gpu": "2" },
  ],
  [{ cpu: "3" }, { cpu: "0", memory: "1800Mi", "nvidia.com/gpu": "2" }],
])("beside %j, a whole node's placeholder requests %j", (overhead, size) => {
  expect(computeNodeSize(allocatable, overhead)).toEqual(size);
});
