import { AutoNodesEnvironment, BUSYBOX_IMAGE, type RealMachine, until } from "@nodeyard/lab";
import { isConditionTrue, Pods, SPARE_LABEL } from "@nodeyard/types";
import { beforeEach, expect, it } from "vitest";
import { poolsConfig, small } from "../support/auto-nodes.ts";
import { labForFile } from "../support/lab.ts";
import { bestTier, requireRealMachines } from "../support/tier.ts";

const env = await AutoNodesEnvironment.start(await labForFile(bestTier.tier));
beforeEach(requireRealMachines);

const getPlaceholder = async () => (await env.tenant.client.list(Pods, { labelSelector: SPARE_LABEL }))[0];

it("with no registry, a placeholder holds its node, then runs that node's pause image, and a pod preempts it", async () => {
  await env.applyProvider("warm", [small]);
  await env.startShim(poolsConfig({ warm: { spare: { nodes: 1 }, limits: { nodes: 1 } } }));
  const getWaitingReason = async () => (await getPlaceholder())?.status?.containerStatuses?.[0]?.state?.waiting?.reason;
  await expect.poll(getWaitingReason).toBe("ErrImageNeverPull");

  // The lab's sandbox image has no such name of its own.
  const image = "mirror.invalid/pause:9";
  const [machine] = env.cloud.machines.values();
  await (machine!.guest as RealMachine).exec("ctr", "--namespace=k8s.io", "images", "tag", BUSYBOX_IMAGE, image);
  const running = await until("the placeholder to run", async () => {
    const pod = await getPlaceholder();
    return pod && isConditionTrue(pod, "Ready") ? pod : undefined;
  });
  expect(running.spec?.containers[0]?.image).toBe(image);

  // At the limit no new node wakes the scheduler, so the preemption alone must.
  await env.deploy("warm");
  await expect.poll(() => env.listPodNodes("warm")).toEqual([running.spec?.nodeName]);
  // The kubelet has rejected none for the capacity that the placeholder had.
  expect(await env.tenant.client.list(Pods, { labelSelector: "app=warm" })).toHaveLength(1);
  await env.undeploy("warm");
  await expect.poll(async () => (await getPlaceholder())?.spec?.nodeName).toBe(running.spec?.nodeName);
}, 240_000);
