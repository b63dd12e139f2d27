import { expect, it } from "vitest";
import { ApiError, hasCode, isConflict, isNotFound, isResourceVersionInvalid, type Status } from "./errors.ts";

const fail = (code: number, status: Status = {}) => new ApiError("GET /x", code, status);

it("names the request, the code and the server's message", () => {
  expect(fail(403, { message: "forbidden" }).message).toBe("GET /x: 403 forbidden");
  expect(fail(502).message).toBe("GET /x: 502 with no Kubernetes status in the reply");
});

it("takes a code only from an API error", () => {
  expect([fail(409), fail(400), { code: 409 }, undefined].map(isConflict)).toEqual([true, false, false, false]);
  expect([hasCode(fail(404), 403, 404), hasCode(fail(404))]).toEqual([true, false]);
});

it.each([
  ["the object's own 404", fail(404, { reason: "NotFound", details: { name: "a" } }), true],
  ["a 404 about its namespace", fail(404, { reason: "NotFound", details: { name: "team" } }), false],
  ["a 404 for a kind that is not served", fail(404, { reason: "NotFound", details: {} }), false],
  ["a proxy's 404", fail(404), false],
  ["a 404 with no reason", fail(404, { details: { name: "a" } }), false],
  ["a 403", fail(403, { reason: "NotFound", details: { name: "a" } }), false],
  ["a timeout", new Error("timeout"), false],
])("decides whether %s proves that the object is gone", (_, error, expected) =>
  expect(isNotFound(error, "a")).toBe(expected),
);

const tooLarge = { details: { causes: [{ reason: "ResourceVersionTooLarge" }] } };

it.each([
  [410, {}, true],
  [504, tooLarge, true],
  [504, {}, false],
  [500, tooLarge, false],
])("%i with %j means an invalid resource version: %s", (code, status, expected) => {
  expect(isResourceVersionInvalid(fail(code, status))).toBe(expected);
});
