import { expect, it } from "vitest";
import { buildPodTemplate } from "./jobs.ts";

it("protects a runner's pod from eviction, and gives it time to save its state", () => {
  expect(buildPodTemplate({}, { stack: "a" }, ["run"])).toMatchObject({
    metadata: { labels: { stack: "a" }, annotations: { "karpenter.sh/do-not-disrupt": "true" } },
    spec: { terminationGracePeriodSeconds: 90, containers: [{ name: "tofu", args: ["run"] }] },
  });
});

it("lets the template override all but the labels, the arguments and the restart policy", () => {
  const annotations = { "karpenter.sh/do-not-disrupt": "false" };
  const containers = [{ name: "main", image: "own", args: ["x"] }, { name: "sidecar" }];
  const template = {
    metadata: { labels: { stack: "b", team: "c" }, annotations },
    spec: { terminationGracePeriodSeconds: 5, restartPolicy: "Always", containers },
  };
  expect(buildPodTemplate(template, { stack: "a" }, ["run"])).toMatchObject({
    metadata: { labels: { stack: "a", team: "c" }, annotations },
    spec: {
      terminationGracePeriodSeconds: 5,
      restartPolicy: "Never",
      containers: [{ image: "own", args: ["run"] }, { name: "sidecar" }],
    },
  });
});
