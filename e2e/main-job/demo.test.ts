import { run } from "@nodeyard/lab";
import { describe, expect, it } from "vitest";
import { NO_LEFTOVERS, startDemo, trackLeftovers } from "../support/demo.ts";
import { requireRealMachines } from "../support/tier.ts";

describe("the demo", { timeout: 300_000 }, () => {
  it("passes every step on real machines", async (context) => {
    requireRealMachines(context);
    const demo = startDemo("--once");
    await demo.waitForOutput(/its log says: hello/);
    const findLeftovers = await trackLeftovers(demo);
    await demo.waitForOutput(/Every step passed/);
    expect(await demo.exited).toBe(0);
    expect(demo.output()).toMatch(
      /with real machines[^]*\n1\. [^]*\n2\. [^]*\n3\. [^]*claim medium[^]*agent-not-ready[^]*no second machine[^]*\n4\. [^]*\n5\. [^]*pod="web"[^]*\n6\. [^]*does not reach it[^]*runs the pod[^]*\n7\. [^]*says: hello through/,
    );
    expect(await findLeftovers()).toEqual(NO_LEFTOVERS);
  });

  it("passes on simulated ones, says so, and stays up for the commands that it prints until Ctrl-C", async () => {
    const demo = startDemo("--simulated");
    const [, commands = ""] = await demo.waitForOutput(/as the same user:\n([^]*--all-namespaces)/);
    expect(demo.output()).toMatch(/with simulated machines, because --simulated says so[^]*Every step passed/);

    const runInAnotherTerminal = (script: string) =>
      run("env", ["-i", `HOME=${demo.directory}/home`, "/bin/sh", "-ec", script]);
    expect(await runInAnotherTerminal(commands)).toMatch(
      /pod\/second created[^]*node\/host-a[^]*worker scaled[^]*vms +Available/,
    );
    const readOnlyCommands = commands.split("\n").filter((line) => !/ (run|scale) /.test(line));
    await expect
      .poll(() => runInAnotherTerminal(readOnlyCommands.join("\n")), { interval: 1000 })
      .toMatch(/(pod\/worker-\S+ +1\/1 +Running[^]*){2}/);

    const findLeftovers = await trackLeftovers(demo);
    process.kill(-demo.pid, "SIGINT");
    expect(await demo.exited).toBe(0);
    expect(await findLeftovers()).toEqual({ ...NO_LEFTOVERS, files: ["home"] });
  });
});
