import { Lab } from "@nodeyard/lab";
import { describe, expect, it, onTestFinished, vi } from "vitest";
import { listDescendants, NO_LEFTOVERS, startDemo, trackLeftovers } from "../support/demo.ts";
import { bestTier } from "../support/tier.ts";

/** A lab with everything running: control planes, services, Karpenter, and nodes that run a pod. */
async function startBusyLab() {
  const demo = startDemo("--only=services");
  await demo.waitForOutput(/claim medium/);
  const remains = await trackLeftovers(demo);
  const { processes, cgroups, files } = await remains();
  expect(processes.join("\n")).toMatch(/dist\/bridge/);
  expect([cgroups.length > 0, files.length]).toEqual([bestTier.tier === "real", 1]);
  return { demo, remains };
}

describe(`a lab with ${bestTier.tier} machines leaves nothing behind`, { timeout: 300_000 }, () => {
  it("after Ctrl-C in the middle of a step", async () => {
    const { demo, remains } = await startBusyLab();
    process.kill(-demo.pid, "SIGINT");
    expect(await demo.exited).toBe(130);
    expect(await remains()).toEqual(NO_LEFTOVERS);
  });

  it("after its owner was killed", async () => {
    const { demo, remains } = await startBusyLab();
    process.kill(-demo.pid, "SIGKILL");
    await expect.poll(remains).toEqual(NO_LEFTOVERS);
  });

  it("but files and cgroups after its supervisor was killed too, and the next lab removes those", async ({ skip }) => {
    skip(process.platform !== "linux", "only Linux kills a process when its parent dies");
    const { demo, remains } = await startBusyLab();
    const [supervisor] = await listDescendants(demo.pid);
    process.kill(supervisor!.pid, "SIGKILL");
    process.kill(demo.pid, "SIGKILL");
    await expect.poll(async () => (await remains()).processes).toEqual([]);

    vi.stubEnv("TMPDIR", demo.directory);
    onTestFinished(() => void vi.unstubAllEnvs());
    await (await Lab.start("simulated")).close();
    expect(await remains()).toEqual(NO_LEFTOVERS);
  });
});
