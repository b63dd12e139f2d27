// The chart's pods on a real kubelet, and its tenants' machines with only the chart's add-ons.
import { PREVIOUS_KUBERNETES_VERSION, TenantClusterEnvironment } from "@nodeyard/lab";
import { describe, it } from "vitest";
import { labForFile } from "../support/lab.ts";
import { bestTier, requireRealMachines } from "../support/tier.ts";
import { addDataSteps } from "./data.ts";
import type { Step } from "./release.ts";
import { addStorySteps } from "./story.ts";
import { addUpgradeSteps } from "./upgrade.ts";

/** A scenario's steps build on each other, so none runs after a failure. */
function addScenario(title: string, env: TenantClusterEnvironment, addSteps: typeof addStorySteps) {
  describe.sequential(title, () => {
    let isIntact = true;
    const step: Step = (stepTitle, work) =>
      it(stepTitle, { timeout: 600_000 }, async (context) => {
        context.skip(!isIntact, "an earlier step has failed");
        isIntact = false;
        await work(context);
        isIntact = true;
      });
    addSteps(step, env);
  });
}

if (bestTier.tier === "real") {
  const env = await TenantClusterEnvironment.start(await labForFile("real"), {
    versions: [PREVIOUS_KUBERNETES_VERSION],
  });

  // Two clusters at a time keep two cores busy.
  describe.concurrent("a first cluster", () => addScenario("the story", env, addStorySteps));
  describe.concurrent("beside it", () => {
    addScenario("an upgrade", env, addUpgradeSteps);
    addScenario("the data", env, addDataSteps);
  });
} else it("a tenant cluster runs as pods", requireRealMachines);
