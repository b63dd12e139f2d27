import { expect, it } from "vitest";
import { parseInspection } from "./inspection.ts";

const buildOutput = (...lines: string[]) =>
  [...lines, "user 0", "architecture aarch64", "cpu 8", "memory 15000000", "end"].join("\n");

it("counts NVIDIA's and AMD's GPUs, and not a server's own graphics", () => {
  expect(parseInspection(buildOutput("gpu 0x10de", "gpu 0x10de", "gpu 0x1002", "gpu 0x1a03")).hardware).toEqual({
    cpu: 8,
    memory: 15_360_000_000,
    architecture: "arm64",
    gpus: { "nvidia.com/gpu": 2, "amd.com/gpu": 1 },
  });
});

it.each([
  ["x86_64", "amd64"],
  ["riscv64", "riscv64"],
  ["constructor", "constructor"],
])("reads the architecture %s as %s", (name, expected) => {
  expect(parseInspection(buildOutput(`architecture ${name}`)).hardware.architecture).toBe(expected);
});

it("accepts only the paths that it asked about", () => {
  expect(parseInspection(buildOutput("file /etc", "file /etc/containerd/certs.d")).files).toEqual([
    "/etc/containerd/certs.d",
  ]);
});

it("drops values that are too long or hold other characters, and keeps five leftovers", () => {
  const leftovers = ["<b>", "x".repeat(81), "1", "2", "3", "4", "5", "6"].map((value) => `leftover ${value}`);
  expect(parseInspection(buildOutput("claim a;b", ...leftovers))).toMatchObject({
    claimUid: undefined,
    leftovers: ["1", "2", "3", "4", "5"],
  });
});

it.each([
  ["sudo: a password is required", "do not run as root"],
  [buildOutput("user 1000"), "do not run as root"],
  [buildOutput().replace("\nend", ""), "does not show"],
  [buildOutput("cpu none"), "does not show"],
])("does not take %j for a clean host", (output, message) => {
  expect(() => parseInspection(output)).toThrow(message);
});
