import { constants } from "node:os";
import { whenAborted } from "@nodeyard/kube";
import {
  chooseTier,
  Lab,
  listBridgeTasks,
  listTenantClusterTasks,
  listToolTasks,
  runSetupTasks,
  type TierChoice,
} from "@nodeyard/lab";
import { launchMachine, releaseMachine } from "./auto-nodes.ts";
import { type DemoEnvironment, startEnvironment } from "./environment.ts";
import { diagnoseGpuPool, prepareHarvester } from "./gpu-pool.ts";
import { showOwnPod } from "./kubelet-proxy.ts";
import { fetchPage } from "./load-balancer.ts";
import { Narrator } from "./narrator.ts";
import { type DemoResult, describeNextSteps } from "./next-steps.ts";
import { confinePod, showNode } from "./shared-nodes.ts";
import { connectToCluster, deleteWorkload, installCluster, runWorkload, startHost } from "./tenant-cluster.ts";

const CLUSTER_STEP = "1. One helm install gives a team a cluster, with nodes on demand";
const REAL_MACHINES = "real machines: systemd, cloud-init, kubeadm, kubelet and containerd, in namespaces";

/** What `nodeyard demo` runs. */
export async function runDemo(options: { once?: boolean; simulated?: boolean; only?: string }): Promise<void> {
  const choice: TierChoice = options.simulated
    ? { tier: "simulated", reason: "--simulated says so" }
    : await chooseTier();
  const { tier, reason } = choice;
  if (options.only === "cluster" && reason)
    throw new Error(`--only cluster needs real machines, but ${reason}. Leave it out to see the other steps.`);
  const hasCluster = tier === "real" && options.only !== "services";
  // In one list, so that the first run's estimate covers them all.
  const clusterTasks = hasCluster ? await listTenantClusterTasks() : [];
  await runSetupTasks([...(await listToolTasks(tier)), ...listBridgeTasks(), ...clusterTasks]);

  // Each part has a host of its own, and the first one's routes would break the second.
  const clusterLab = hasCluster ? await Lab.start(tier) : undefined;
  const servicesLab = options.only === "cluster" ? undefined : await Lab.start(tier);
  const labs = [clusterLab, servicesLab].filter((lab) => !!lab);
  const closeLabs = (): Promise<unknown> => Promise.all(labs.map((lab) => lab.close()));
  const narrator = new Narrator(AbortSignal.any(labs.map(({ signal }) => signal)));
  let isInterrupted = false;
  let hasPassed = false;
  for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"] as const) {
    process.on(signal, () => {
      isInterrupted = true;
      process.exitCode = hasPassed ? 0 : 128 + constants.signals[signal];
      void closeLabs();
    });
  }

  try {
    if (reason && !options.only)
      narrator.print(`\n${CLUSTER_STEP}: skipped, as its pods need real machines, which need root`);
    const playServices = async (voice: Narrator): Promise<DemoEnvironment | undefined> =>
      servicesLab && runServiceSteps(servicesLab, voice, choice);
    const result = clusterLab
      ? await runClusterStep(clusterLab, narrator, playServices)
      : { services: await playServices(narrator) };
    hasPassed = true;
    narrator.print(`\nEvery step passed, in ${narrator.elapsed}.`);
    if (options.once) return;
    narrator.print(describeNextSteps(labs, result));
    // A user may well kill a service to see what happens, so only the end of a whole lab ends the demo.
    await Promise.race(labs.map(({ closed }) => whenAborted(closed)));
  } catch (error) {
    if (!isInterrupted) throw error;
  } finally {
    await closeLabs();
  }
}

/** Its last minute is a wait for Karpenter, so the next steps start then. Their lines follow its own. */
async function runClusterStep(
  lab: Lab,
  narrator: Narrator,
  playNext: (narrator: Narrator) => Promise<DemoEnvironment | undefined>,
): Promise<DemoResult> {
  const env = await narrator.step(`Starting a host cluster with ${REAL_MACHINES}`, () => startHost(lab, narrator));
  const next = narrator.createDeferred();
  const [hosted, services] = await narrator.step(CLUSTER_STEP, async () => {
    const cluster = await installCluster(env, narrator);
    await connectToCluster(cluster, narrator);
    await runWorkload(cluster, narrator);
    const playing = playNext(next);
    // A failure is reported below, after the lines that lead up to it.
    playing.catch(() => undefined);
    await deleteWorkload(cluster, narrator);
    return [cluster, playing] as const;
  });
  next.resume();
  return { hosted, services: await services };
}

async function runServiceSteps(lab: Lab, narrator: Narrator, { reason }: TierChoice): Promise<DemoEnvironment> {
  const machines = reason
    ? `simulated machines, because ${reason}: they join with real tokens, and run no containers`
    : REAL_MACHINES;
  const env = await narrator.step(`Starting a lab with ${machines}`, () => startEnvironment(lab, narrator));
  const nodeName = await narrator.step("2. placement-webhook confines a pod to its pool", () =>
    confinePod(env, narrator),
  );
  await narrator.step("3. node-syncer shows the tenant that pod's node", () => showNode(env, narrator, nodeName));
  await narrator.step("4. A pending pod gets a machine", () => launchMachine(env, narrator));
  // The next step mostly waits, so another cluster can start meanwhile.
  const [, harvester] = await narrator.step("5. An idle machine is deleted", () =>
    Promise.all([releaseMachine(env, narrator), prepareHarvester(lab)]),
  );
  await narrator.step("6. kubelet-proxy shows the tenant its own pod, and no other", () =>
    showOwnPod(env, narrator, nodeName),
  );
  await narrator.step("7. A GPU pool that cannot start says why, and recovers", () =>
    diagnoseGpuPool(env, narrator, harvester),
  );
  await narrator.step("8. A pending LoadBalancer gets an address, and serves a page", () => fetchPage(env, narrator));
  return env;
}
