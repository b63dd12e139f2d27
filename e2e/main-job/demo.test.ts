import { run } from "@nodeyard/lab";
import { describe, expect, it } from "vitest";
import { NO_LEFTOVERS, startDemo, trackLeftovers } from "../support/demo.ts";

describe("the demo", { timeout: 300_000 }, () => {
  it.each([
    [["--only=nodes"], 2, "Write cluster or services."],
    [["--only=cluster", "--simulated"], 1, "--only cluster needs real machines, but --simulated says so."],
  ])("refuses %j", async (args, status, message) => {
    const demo = startDemo(...args);
    expect([await demo.exited, demo.output()]).toEqual([status, expect.stringContaining(message)]);
  });

  it("passes on simulated machines, says so, and stays up for the commands that it prints until Ctrl-C", async () => {
    const demo = startDemo("--simulated");
    const [, commands = ""] = await demo.waitForOutput(/as the same user:\n([^]*--all-namespaces)/);
    expect(demo.output()).toMatch(
      /\n1\. .*skipped.*root\n[^]*with simulated machines, because --simulated says so[^]*Every step passed/,
    );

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
