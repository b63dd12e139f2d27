import { expect, it } from "vitest";
import { sumPodRequests } from "./pod-requests.ts";
import { getAmount } from "./resource-list.ts";

const container = (cpu: string, restartPolicy?: string) => ({
  name: "c",
  restartPolicy,
  resources: { requests: { cpu } },
});

it.each([
  ["the sum of its containers", { containers: [container("1"), container("500m")] }, "1.5"],
  [
    "its largest init container",
    { containers: [container("1")], initContainers: [container("3"), container("2")] },
    "3",
  ],
  ["its sidecars too", { containers: [container("1")], initContainers: [container("2", "Always")] }, "3"],
  [
    "an init container with the sidecars before it",
    {
      containers: [container("1")],
      initContainers: [container("1", "Always"), container("4"), container("1", "Always")],
    },
    "5",
  ],
  [
    "its own requests over its containers'",
    { containers: [container("1")], resources: { requests: { cpu: "2" } } },
    "2",
  ],
  ["its overhead on top", { containers: [container("1")], overhead: { cpu: "250m" } }, "1.25"],
])("a pod takes %s", (_, spec, cpu) => {
  const requests = sumPodRequests(spec);
  expect(getAmount(requests, "cpu")).toBe(getAmount({ cpu }, "cpu"));
  expect(getAmount(requests, "pods")).toBe(getAmount({ pods: 1 }, "pods"));
});
