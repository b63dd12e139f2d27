// The chart's pods on a real kubelet, and its tenants' machines with only the chart's add-ons.
import { PREVIOUS_KUBERNETES_VERSION, TenantClusterEnvironment } from "@nodeyard/lab";
import { describe, it } from "vitest";
import { labForFile } from "../support/lab.ts";
import { bestTier, requireRealMachines } from "../support/tier.ts";
import { addDataSteps } from "./data.ts";
import type { Step } from "./release.ts";
import { addStorySteps } from "./story.ts";
import { addUpgradeSteps } from "./upgrade.ts";

const SCENARIOS = { "the story": addStorySteps, "the data": addDataSteps, "an upgrade": addUpgradeSteps };

if (bestTier.tier === "real") {
  const env = await TenantClusterEnvironment.start(await labForFile("real"), {
    versions: [PREVIOUS_KUBERNETES_VERSION],
  });

  // Each scenario mostly waits, so they share one host. Its steps build on each other, and none runs after a failure.
  describe.concurrent.each(Object.entries(SCENARIOS))("%s", (_, addSteps) => {
    let isIntact = true;
    const step: Step = (title, work) =>
      it.sequential(title, { timeout: 600_000 }, async (context) => {
        context.skip(!isIntact, "an earlier step has failed");
        isIntact = false;
        await work(context);
        isIntact = true;
      });
    addSteps(step, env);
  });
} else it("a tenant cluster runs as pods", requireRealMachines);
