// The watcher gets the address of the metadata as its argument. Here that is a stand-in on loopback, or, for a real machine,
// the usual address inside the lab's own network, which has no way out.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import type { AddressInfo } from "node:net";
import { join } from "node:path";
import { createInterface } from "node:readline";
import {
  AutoNodesEnvironment,
  type Cloud,
  issueClientCertificate,
  METADATA_ENDPOINT,
  MetadataStandIn,
  type RealMachine,
  SMALL,
} from "@nodeyard/lab";
import { CAPACITY_TYPE_LABEL, INTERRUPTION_ANNOTATION, Nodes } from "@nodeyard/types";
import { describe, it, type TestContext } from "vitest";
import { renderWatcher } from "../../packages/karpenter-shim/src/join/spot-watcher.ts";
import { poolsConfig, SLOWLY } from "../support/auto-nodes.ts";
import { labForFile } from "../support/lab.ts";
import { bestTier, requireRealMachines } from "../support/tier.ts";

const lab = await labForFile(bestTier.tier);
const env = await AutoNodesEnvironment.start(lab);
const { tenant, cloud } = env;

const readNotice = async (name: string) =>
  (await tenant.client.get(Nodes, { name }))?.metadata.annotations?.[INTERRUPTION_ANNOTATION];

/** Runs the script with a kubelet's credentials, against the real API server. Resolves with a function that awaits its status. */
async function startWatcher(
  { onTestFinished }: TestContext,
  name: string,
  metadata: MetadataStandIn,
  ...args: string[]
) {
  await once(metadata.server.listen(0, "127.0.0.1"), "listening");
  const url = `http://127.0.0.1:${(metadata.server.address() as AddressInfo).port}`;
  const pair = await issueClientCertificate(tenant.authority, `system:node:${name}`, "system:nodes");
  const write = (file: string, text: string) => {
    const path = join(lab.directory, `${name}'s ${file}`);
    writeFileSync(path, text);
    return path;
  };
  const files = {
    ca: write("ca", tenant.authority.cert),
    certificate: write("cert", pair.cert),
    key: write("key", pair.key),
  };
  const script = write("script", renderWatcher(name, { ...files, kubeconfig: tenant.writeKubeconfig(pair) }));
  // The proxy is a closed port, which it must not use.
  const proxy = "http://127.0.0.1:1";
  const child = spawn("sh", [script, url, ...args], {
    env: { PATH: process.env.PATH, http_proxy: proxy, https_proxy: proxy },
  });
  const status = once(child, "exit").then(([code]) => code as number);
  const firstError = once(createInterface(child.stderr), "line").then(String);
  onTestFinished(() => {
    child.kill("SIGKILL");
    metadata.server.close();
  });
  return { status, firstError };
}

describe("the watcher", { concurrent: true, timeout: 300_000 }, () => {
  it.for<Cloud>(["aws", "gcp", "azure"])("reports the notice of %s, and nothing before it", async (name, context) => {
    const { expect } = context;
    await tenant.client.create(Nodes, { metadata: { name } });
    const metadata = new MetadataStandIn(name);
    const { status } = await startWatcher(context, name, metadata);
    await expect.poll(() => metadata.quietAnswers).toBeGreaterThan(1);
    expect(await readNotice(name)).toBeUndefined();
    metadata.interrupt();
    expect([await status, await readNotice(name)]).toEqual([0, name]);
  });

  it("reports again until its Node exists", async (context) => {
    const metadata = new MetadataStandIn("aws");
    metadata.interrupt();
    const { status, firstError } = await startWatcher(context, "late", metadata);
    context.expect(await firstError).toContain("curl");
    await tenant.client.create(Nodes, { metadata: { name: "late" } });
    context.expect([await status, await readNotice("late")]).toEqual([0, "aws"]);
  });

  it.for([
    ["preempted", "gcp"],
    ["rebooted", undefined],
  ] as const)("looks once more when a machine on GCP is %s", async ([name, notice], context) => {
    await tenant.client.create(Nodes, { metadata: { name } });
    const metadata = new MetadataStandIn("gcp");
    if (notice) metadata.interrupt();
    const { status } = await startWatcher(context, name, metadata, "stop");
    context.expect([await status, await readNotice(name)]).toEqual([0, notice]);
  });

  it("runs with the kubelet of a spot machine, whose notice moves its pod to on-demand", async (context) => {
    requireRealMachines(context);
    const { expect } = context;
    const metadata = new MetadataStandIn("aws");
    await lab.expose(metadata.server, METADATA_ENDPOINT);
    await env.applyProvider("mixed", [
      { name: "firm", resources: SMALL, cost: 3 },
      { name: "cheap", resources: SMALL, cost: 1, capacityType: "spot" },
    ]);
    const requirements = [{ property: CAPACITY_TYPE_LABEL, values: ["spot", "on-demand"] }];
    await env.startShim(poolsConfig({ mixed: { requirements } }));
    await env.deploy("mixed");
    await expect.poll(() => env.listPodNodes("mixed"), SLOWLY).toHaveLength(1);
    const getGuest = async () => cloud.machines.get((await env.listPodNodes("mixed"))[0]!)!.guest as RealMachine;
    const readState = (guest: RealMachine) =>
      guest.exec("systemctl", "show", "--value", "--property=LoadState,ActiveState", "nodeyard-spot-watcher");
    const first = await getGuest();
    await expect.poll(() => metadata.quietAnswers).toBeGreaterThan(0);

    // As at a boot, nothing but the kubelet is started.
    await first.exec("systemctl", "stop", "kubelet");
    expect(await readState(first)).toMatch(/^loaded\sinactive/);
    await first.exec("systemctl", "start", "kubelet");
    await expect.poll(() => readState(first)).toMatch(/^loaded\sactive/);

    metadata.interrupt();
    const listTypes = async () => (await env.listClaims("mixed")).map(({ spec }) => spec.typeRef);
    await expect.poll(listTypes, SLOWLY).toEqual(["firm"]);
    await expect.poll(() => env.listPodNodes("mixed"), SLOWLY).toHaveLength(1);
    expect(await readState(await getGuest())).toMatch(/^not-found/);
    expect(await env.listEventMessages("mixed", "SpotInterrupted")).toHaveLength(1);
  });
});
