import { ApiError } from "@nodeyard/kube";
import { expect, it } from "vitest";
import { handleListError } from "./reader.ts";

it("a 403 means unknown, and a 404 that the kind is not served", () => {
  expect(handleListError(new ApiError("GET", 403, {}))).toBeUndefined();
  const lister = handleListError(new ApiError("GET", 404, {}));
  expect([lister?.isServed, lister?.list()]).toEqual([false, []]);
});

it.each([new ApiError("GET", 401, {}), new ApiError("GET", 500, {}), new Error("timeout")])(
  "%s never reads as an empty list",
  (error) => {
    expect(() => handleListError(error)).toThrow(error);
  },
);
