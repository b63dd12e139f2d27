import { BUSYBOX_IMAGE, getHostPodRef } from "@nodeyard/lab";
import { isConditionTrue, Nodes, Pods } from "@nodeyard/types";
import { type DemoEnvironment, SHARED_TENANT } from "./environment.ts";
import { type Narrator, verify } from "./narrator.ts";

const POD = { namespace: "default", name: "web" };

/** Returns the host node that the pod landed on. */
export async function confinePod({ host, sharedTenant }: DemoEnvironment, narrator: Narrator): Promise<string> {
  const containers = [{ name: "web", image: BUSYBOX_IMAGE }];
  await sharedTenant.client.create(Pods, { metadata: POD, spec: { containers, terminationGracePeriodSeconds: 1 } });
  narrator.say("team-a applies the pod web, with no node selector");

  const ref = getHostPodRef(POD, SHARED_TENANT);
  const { spec } = await narrator.waitFor("the pod on the host", () => host.client.get(Pods, ref));
  verify(spec?.nodeSelector?.pool === "a", `the selector pool=a, not ${JSON.stringify(spec?.nodeSelector)}`);
  narrator.say(
    `the host's API server stores it as ${ref.name}, with nodeSelector ${JSON.stringify(spec.nodeSelector)}`,
  );

  const nodeName = await narrator.waitFor(
    "the pod's node",
    async () => (await host.client.get(Pods, ref))?.spec?.nodeName,
  );
  verify(
    (await host.client.get(Nodes, { name: nodeName }))?.metadata.labels?.pool === "a",
    `${nodeName} to be in pool a`,
  );
  narrator.say(`the scheduler puts it on ${nodeName}`);

  const pinnedPod = {
    metadata: { ...ref, name: "escape", labels: { "vcluster.loft.sh/managed-by": SHARED_TENANT.name } },
    spec: { containers, nodeName: "host-b" },
  };
  const denial = await host.client.create(Pods, pinnedPod).then(
    () => "",
    (error: Error) => error.message,
  );
  verify(denial.includes("outside the pool"), `a pod that is pinned to host-b to be denied, not "${denial}"`);
  narrator.say("a pod that names host-b in spec.nodeName is denied");
  return nodeName;
}

export async function showNode(
  { sharedTenant: { client } }: DemoEnvironment,
  narrator: Narrator,
  name: string,
): Promise<void> {
  await narrator.waitFor(`a Ready node ${name} in team-a`, async () => {
    const node = await client.get(Nodes, { name });
    return node && isConditionTrue(node, "Ready");
  });
  const nodes = await client.list(Nodes);
  verify(nodes.length === 1, `team-a to see one node, not ${nodes.length}`);
  narrator.say(`team-a sees ${name} as Ready, and does not see host-b`);

  const isRunning = async (): Promise<boolean> => (await client.get(Pods, POD))?.status?.phase === "Running";
  await narrator.waitFor("the pod to run", isRunning, 60);
  narrator.say(`its pod is Running on ${name}`);
}
