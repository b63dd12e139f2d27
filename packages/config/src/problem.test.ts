import { expect, it } from "vitest";
import { formatPath } from "./problem.ts";

it.each([
  [[], ""],
  [["a"], "a"],
  [["a", 0, "b"], "a[0].b"],
  [[1, 2], "[1][2]"],
  [["labels", "0"], "labels.0"],
])("formats the path %j as %j", (path, text) => expect(formatPath(path)).toBe(text));
