import { expect, it } from "vitest";
import { startDemo } from "../support/demo.ts";

it.each([
  ["has exited", "SIGTERM", /FAILED: .*\nvm-provider has stopped \(0\)/],
  ["hangs", "SIGSTOP", /FAILED: 4\. .*\nTimed out after 30 s waiting for the VirtualMachine/],
] as const)("--once fails when a service %s", { timeout: 300_000 }, async (_, signal, message) => {
  const demo = startDemo("--once", "--simulated");
  const [, pid] = await demo.waitForOutput(/vm-provider is ready \(process (\d+)\)/);
  process.kill(Number(pid), signal);
  expect(await demo.exited).toBe(1);
  expect(demo.output()).toMatch(message);
  expect(demo.output()).not.toContain("Every step passed");
});
