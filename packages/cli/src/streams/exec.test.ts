import { expect, it } from "vitest";
import { checkExit } from "./exec.ts";

const POD = { namespace: "team", name: "etcd-0" };
const FAILURE = '{"status": "Failure", "reason": "NonZeroExitCode", "message": "exit code 137"}';

it("accepts a success, whatever is on standard error", () => {
  expect(() => checkExit(POD, '{"status": "Success"}', "a warning")).not.toThrow();
});

it.each([
  [FAILURE, "The checksum is wrong.", "CommandError", "pod team/etcd-0: The checksum is wrong."],
  [FAILURE, "", "Error", "exit code 137"],
  ["", "", "Error", "closed before the command ended"],
])("reports the status %j with the output %j", (status, stderr, name, message) => {
  expect(() => checkExit(POD, status, stderr)).toThrow(
    expect.objectContaining({ name, message: expect.stringContaining(message) }),
  );
});
