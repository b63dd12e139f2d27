import type { PodSpec } from "./objects.ts";
import { getAmount, type ResourceList, sumResources } from "./resource-list.ts";

/** What a pod takes from its node's allocatable, as the scheduler counts it. */
export function sumPodRequests({ containers, initContainers = [], overhead = {}, resources }: PodSpec): ResourceList {
  let sidecars: ResourceList = {};
  let startUp: ResourceList = {};
  for (const { resources: own, restartPolicy } of initContainers) {
    // An init container runs together with the sidecars that came before it.
    const together = sumResources([sidecars, own?.requests ?? {}]);
    if (restartPolicy === "Always") sidecars = together;
    startUp = maxResources(startUp, together);
  }
  const running = sumResources([sidecars, ...containers.map((container) => container.resources?.requests ?? {})]);
  return sumResources([{ ...maxResources(running, startUp), ...resources?.requests }, overhead, { pods: 1 }]);
}

function maxResources(a: ResourceList, b: ResourceList): ResourceList {
  return { ...a, ...Object.fromEntries(Object.entries(b).filter(([name]) => getAmount(b, name) > getAmount(a, name))) };
}
