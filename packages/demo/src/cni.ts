import { BUSYBOX_IMAGE, CILIUM_TAINT } from "@nodeyard/lab";
import { Events, NodeClaims, Nodes, Pods, UNREGISTERED_TAINT } from "@nodeyard/types";
import type { DemoEnvironment } from "./environment.ts";
import { type Narrator, verify } from "./narrator.ts";

const SECOND_POD = { namespace: "default", name: "second" };

/** Leaves Cilium's taint on the new node until Karpenter has seen it there. */
export async function waitForCni(
  { lab, autoTenant }: DemoEnvironment,
  narrator: Narrator,
  name: string,
): Promise<void> {
  const tenant = autoTenant.client;
  await narrator.waitFor(`the node to register with the taint ${CILIUM_TAINT.key}`, async () => {
    const keys = (await tenant.get(Nodes, { name }))?.spec?.taints?.map(({ key }) => key) ?? [];
    return keys.includes(CILIUM_TAINT.key) && !keys.includes(UNREGISTERED_TAINT.key);
  });
  narrator.say(`the node has the CNI's start-up taint ${CILIUM_TAINT.key}, so the pod still waits`);

  // A new pod makes Karpenter schedule all pending pods again, and its event says when that is done.
  const containers = [{ name: "second", image: BUSYBOX_IMAGE }];
  await tenant.create(Pods, { metadata: SECOND_POD, spec: { containers } });
  const fieldSelector = `reason=Nominated,involvedObject.name=${SECOND_POD.name}`;
  await narrator.waitFor("Karpenter to schedule again", async () => (await tenant.list(Events, { fieldSelector }))[0]);
  await tenant.delete(Pods, SECOND_POD);
  verify((await tenant.list(NodeClaims)).length === 1, "one machine for the pod");
  narrator.say("Karpenter waits for the CNI, and asks for no second machine");

  lab.addCilium(autoTenant);
  narrator.say("a stand-in for Cilium removes the taint");
}
