import { constants } from "node:os";
import { resolve } from "node:path";
import { whenAborted } from "@nodeyard/kube";
import { BUSYBOX_IMAGE, chooseTier, Lab, type TierChoice } from "@nodeyard/lab";
import { quoteShell } from "@nodeyard/types";
import { launchMachine, releaseMachine } from "./auto-nodes.ts";
import { type DemoEnvironment, startEnvironment } from "./environment.ts";
import { diagnoseGpuPool, prepareHarvester } from "./gpu-pool.ts";
import { showOwnPod } from "./kubelet-proxy.ts";
import { fetchPage } from "./load-balancer.ts";
import { Narrator } from "./narrator.ts";
import { confinePod, showNode } from "./shared-nodes.ts";

/** What `nodeyard demo` runs. */
export async function runDemo(options: { once?: boolean; simulated?: boolean }): Promise<void> {
  const choice: TierChoice = options.simulated
    ? { tier: "simulated", reason: "--simulated says so" }
    : await chooseTier();
  const lab = await Lab.start(choice.tier);
  const narrator = new Narrator(lab.signal);
  let isInterrupted = false;
  let hasPassed = false;
  for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"] as const) {
    process.on(signal, () => {
      isInterrupted = true;
      process.exitCode = hasPassed ? 0 : 128 + constants.signals[signal];
      void lab.close();
    });
  }

  try {
    const env = await runSteps(lab, narrator, choice);
    hasPassed = true;
    if (options.once) return;
    printNextSteps(env, narrator);
    // A user may well kill a service to see what happens, so only the end of the whole lab ends the demo.
    await whenAborted(lab.closed);
  } catch (error) {
    if (!isInterrupted) throw error;
  } finally {
    await lab.close();
  }
}

async function runSteps(lab: Lab, narrator: Narrator, { reason }: TierChoice): Promise<DemoEnvironment> {
  const machines = reason
    ? `simulated machines, because ${reason}: they join with real tokens, and run no containers`
    : "real machines: systemd, cloud-init, kubeadm, kubelet and containerd, in namespaces";
  const env = await narrator.step(`Starting a lab with ${machines}`, () => startEnvironment(lab, narrator));
  const nodeName = await narrator.step("1. placement-webhook confines a pod to its pool", () =>
    confinePod(env, narrator),
  );
  await narrator.step("2. node-syncer shows the tenant that pod's node", () => showNode(env, narrator, nodeName));
  await narrator.step("3. A pending pod gets a machine", () => launchMachine(env, narrator));
  // The next step mostly waits, so another cluster can start meanwhile.
  const [, harvester] = await narrator.step("4. An idle machine is deleted", () =>
    Promise.all([releaseMachine(env, narrator), prepareHarvester(lab)]),
  );
  await narrator.step("5. kubelet-proxy shows the tenant its own pod, and no other", () =>
    showOwnPod(env, narrator, nodeName),
  );
  await narrator.step("6. A GPU pool that cannot start says why, and recovers", () =>
    diagnoseGpuPool(env, narrator, harvester),
  );
  await narrator.step("7. A pending LoadBalancer gets an address, and serves a page", () => fetchPage(env, narrator));
  narrator.print(`\nEvery step passed, in ${narrator.elapsed}.`);
  return env;
}

function printNextSteps({ lab, host, sharedTenant, autoTenant }: DemoEnvironment, narrator: Narrator): void {
  // An absolute path is never read as an assignment or a reserved word, so it is safe as the first word.
  const program = quoteShell(resolve(lab.tools.getPath("kubectl")));
  const kubectl = (variable: string): string => `${program} --kubeconfig "$${variable}"`;
  narrator.print(`
The lab stays up until you press Ctrl-C. Its logs are in ${lab.directory}/logs.
Try these in another terminal, as the same user:

  HOST_CONFIG=${quoteShell(host.kubeconfig)}
  TEAM_A=${quoteShell(sharedTenant.kubeconfig)}
  TEAM_B=${quoteShell(autoTenant.kubeconfig)}

  ${kubectl("TEAM_A")} run second --image ${BUSYBOX_IMAGE}
  ${kubectl("TEAM_A")} get nodes,pods --output wide
  ${kubectl("TEAM_B")} scale deployment worker --replicas 2
  ${kubectl("TEAM_B")} get nodeclaims,nodes,pods
  ${kubectl("HOST_CONFIG")} get nodeproviders,machineclaims,virtualmachines --all-namespaces
`);
}
