import { describe, expect, it } from "vitest";
import { createRedactor } from "@nodeyard/provider";
import { buildFailure, isNameTaken, parseLockError } from "./diagnostics.ts";

const classify = (detail: string) => buildFailure("apply", [{ summary: "Error", detail }], "", (text) => text).reason;

describe("an apply's error", () => {
  it.each([
    "googleapi: Error 403: Quota 'CPUS' exceeded. Limit: 24.0 in region europe-west1.",
    "The zone 'b' does not have enough resources available to fulfill the request.",
    "api error InsufficientInstanceCapacity: We currently do not have sufficient capacity",
    "api error VcpuLimitExceeded",
    "Operation could not be completed as it results in exceeding approved Total Regional Cores quota.",
    'Code="ZonalAllocationFailed"',
    "500-InternalError, Out of host capacity.",
  ])("is no capacity: %s", (detail) => {
    expect(classify(detail)).toBe("NoCapacity");
  });

  it.each([
    "Error 403: Required 'compute.instances.create' permission",
    "api error RequestLimitExceeded",
    "Error running command 'test -e full && echo out of stock; false': exit status 1. Output: ",
  ])("is another failure: %s", (detail) => {
    expect(classify(detail)).toBe("ApplyFailed");
  });
});

describe("a failure", () => {
  const redact = createRedactor(["two  spaces"]);

  it.each([
    ["init", "InitFailed"],
    ["destroy", "RunFailed"],
  ])("of %s is %s, even for a quota, and quotes stderr", (command, reason) => {
    expect(buildFailure(command, [], "quota\n  exceeded\n", redact)).toEqual({
      reason,
      message: `OpenTofu's ${command} failed: quota exceeded`,
    });
  });

  it("names the resource and the line, and leaves out a provisioner's command", () => {
    const detail = "Error running command 'login p4ss': exit status 1. Output: no";
    const range = { filename: "main.tf", start: { line: 3 } };
    expect(buildFailure("apply", [{ summary: "Failed", detail, address: "vm.a", range }], "", redact).message).toBe(
      "OpenTofu's apply failed: Failed (vm.a, main.tf:3): exit status 1. Output: no",
    );
  });

  it("is redacted before it is cut to 2,000 characters", () => {
    const start = ".".repeat(1995);
    expect(buildFailure("apply", [], `${start}two  spaces`, redact).message).toBe(
      `OpenTofu's apply failed: ${start}[reda`,
    );
  });
});

it.each([
  ["Error 409: The resource 'a' already exists, alreadyExists", true],
  ["api error InvalidGroup.Duplicate: a", true],
  ["server name is already used (uniqueness_error)", true],
  ["Error 404: The resource 'a' does not exist", false],
])("%j means that the name is taken: %s", (message, expected) => {
  expect(isNameTaken(message)).toBe(expected);
});

it.each([
  ["Lock Info: ID: abc Path: x Who: me Created: 1970-01-01 00:00:01.5 +0000 UTC Info:", { id: "abc", createdAt: 1500 }],
  ["Error acquiring the state lock: timeout", undefined],
])("reads the lock in %j", (message, expected) => {
  expect(parseLockError(message)).toEqual(expected);
});
