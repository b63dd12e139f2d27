import { until } from "@nodeyard/lab";
import { CONFORMANCE } from "@nodeyard/provider/conformance";
import { describe, expect, it } from "vitest";
import { createSubject } from "../metal-provider/conformance.ts";
import type { BcmCluster } from "./cluster.ts";

/** Shares the machine of allocation.test.ts. */
export function describeConformance({ host, node, record }: BcmCluster): void {
  describe("the BCM back end", { sequential: true }, () => {
    it.for(CONFORMANCE.map((each) => [each.name, each] as const))("%s", async ([, each]) => {
      const subject = await createSubject(host, { provider: "bcm", typeName: "dgx", getMachine: () => node.machine! });
      // The only host is re-imaged after each machine, and the cases expect capacity at once.
      const settle = () =>
        until("the re-image", async () => !["Reimaging", "Checking"].includes((await record())!.state));
      const run = each.run({
        ...subject,
        open: (calls) => settle().then(() => subject.open(calls)),
        traces: (machine) => settle().then(() => subject.traces(machine)),
      });
      await expect(run).resolves.toBeUndefined();
    });
  });
}
