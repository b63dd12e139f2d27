import { describe, expect, it } from "vitest";
import { startDemoWith } from "../support/demo.ts";
import { requireRealMachines } from "../support/tier.ts";

/** What root sees in two kinds of container. */
const CONTAINERS = [
  {
    kind: "whose cgroups are read-only",
    setUp: "for path in $(findmnt -nl -t cgroup,cgroup2 -o TARGET); do mount -o remount,bind,ro $path; done",
    reason: "real ones need cgroups of their own",
  },
  {
    kind: "with cgroup v2, which cannot pass controllers on",
    setUp: "umount -R /sys/fs/cgroup; mount -t cgroup2 cgroup2 /sys/fs/cgroup",
    reason: "real ones need (the cgroup controllers|cgroups of their own)",
  },
];

describe.each(CONTAINERS)("in a container $kind", ({ setUp, reason }) => {
  const startDemo = (tier: string) => {
    const container = ["unshare", "--mount", "--cgroup", "sh", "-ec", `${setUp}; exec "$@"`, "sh"];
    return startDemoWith([...container, "env", `NODEYARD_LAB_TIER=${tier}`], "--once");
  };

  it("the demo falls back to simulated machines, and says why", async (context) => {
    requireRealMachines(context);
    await startDemo("").waitForOutput(new RegExp(`with simulated machines, because ${reason}`));
  });

  it("a request for real machines fails with the reason", async (context) => {
    requireRealMachines(context);
    const demo = startDemo("real");
    expect(await demo.exited).toBe(1);
    expect(demo.output()).toMatch(new RegExp(`asks for real machines, but ${reason}`));
  });
});
