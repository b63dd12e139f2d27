import { expect, it } from "vitest";
import { findHardwareMismatch } from "../hosts/eligibility.ts";
import { parseInspection } from "./inspection.ts";
import { parseHostKey } from "./session.ts";

const shown = (...lines: string[]) =>
  ["user 0", "architecture aarch64", "cpu 8", "memory 15000000", ...lines, "end"].join("\n");

it("counts NVIDIA's and AMD's GPUs, and not a server's own graphics", () => {
  const { hardware } = parseInspection(shown("gpu 0x10de", "gpu 0x10de", "gpu 0x1a03"));
  expect(hardware).toEqual({ cpu: 8, memory: 15_360_000_000, architecture: "arm64", gpus: { "nvidia.com/gpu": 2 } });
  const type = { name: "t", resources: { cpu: 8, memory: "15Gi", "nvidia.com/gpu": 2, "example.org/other": 1 } };
  expect(findHardwareMismatch(hardware, type, { "kubernetes.io/arch": "arm64" })).toBeUndefined();
  expect(findHardwareMismatch(hardware, type, {})?.message).toContain("the architecture arm64, and not amd64");
});

it("takes no path from a host that is not one of its own", () => {
  expect(parseInspection(shown("file /etc", "file /etc/containerd/certs.d")).files).toEqual([
    "/etc/containerd/certs.d",
  ]);
});

it.each([
  ["sudo: a password is required", "do not run as root"],
  [shown().replace("\nend", ""), "does not show"],
])("does not take %j for a clean host", (output, message) => {
  expect(() => parseInspection(output)).toThrow(message);
});

it("reads a host key from a .pub file, from ssh-keyscan and as a fingerprint", () => {
  const line = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA";
  const { fingerprint } = parseHostKey(`${line} root@host`)!;
  expect([
    parseHostKey(`192.0.2.1 ${line}`),
    parseHostKey(`256 ${fingerprint} root@host`),
    parseHostKey("yes"),
  ]).toEqual([{ fingerprint, type: "ssh-ed25519" }, { fingerprint }, undefined]);
});
