// Three plain hosts, one with a GPU, and a pool that needs it.
import { startHarvester, storeKubeconfig } from "@nodeyard/lab";
import {
  CsiDrivers,
  Deployments,
  findCondition,
  HarvesterSettings,
  LONGHORN_DRIVER,
  LONGHORN_NAMESPACE,
  LonghornSettings,
  PersistentVolumeClaims,
} from "@nodeyard/types";
import { describe, expect, it } from "vitest";
import { createUniqueName, labForFile } from "../support/lab.ts";
import { buildHarvesterSpec, createVmFixture, startVmProvider } from "../support/vm-provider.ts";
import { FAILURE_CASES, type FailureCase } from "./failure-cases.ts";

const lab = await labForFile();
const [infrastructure, host] = await Promise.all([startHarvester(lab), lab.addCluster("host", { kind: "api-only" })]);
await startVmProvider(lab, host);
await storeKubeconfig(host, "harvester", infrastructure.kubeconfig);
const { harvester, cluster } = infrastructure;
const fixture = createVmFixture(host, cluster);
const POLL = { interval: 250 };
/** The scheduler's first message. Its cache can have the pod before the disk. */
const STALE = /pod has unbound immediate PersistentVolumeClaims|persistentvolumeclaim "\S+" not found/;

/** The type `gpu` is checked, and `forced` is the same with the cause ignored. */
async function setUpScenario(failure: Partial<FailureCase> = {}) {
  const name = createUniqueName("gpu");
  const [label, device, image] = [`${name}.gpu.present`, `nvidia.com/${name}`, `default/${name}`];
  await harvester.addHost(name, { gpu: device, ...failure.host, labels: { [label]: "true", ...failure.host?.labels } });
  const scenario = {
    ...infrastructure,
    name,
    label,
    device,
    image,
    storageClass: await harvester.addImage(image, failure.image),
  };
  await failure.inject?.(scenario);
  const type = {
    image,
    resources: { cpu: 8, memory: "32Gi", "nvidia.com/gpu": 1 },
    hostSelector: [{ key: label, operator: "In" as const, values: [true] }],
    devices: [{ deviceName: device }],
  };
  const offer = (own = {}) => {
    const forced = { ...type, ...own, name: "forced", ignore: failure.reason && [failure.reason] };
    return fixture.offer(name, { harvester: buildHarvesterSpec([{ ...type, ...own, name: "gpu" }, forced]) });
  };
  await offer();
  return { ...scenario, offer, type: () => fixture.getNodeType(name, "gpu") };
}

describe.concurrent("a GPU pool is told the true cause before any VM exists, when", () => {
  it.for(Object.entries(FAILURE_CASES))("%s", async ([, failure], { expect }) => {
    const scenario = await setUpScenario(failure);
    const refusal = {
      reason: failure.reason,
      message: expect.stringContaining(failure.message.replaceAll("HOST", scenario.name)),
    };
    await expect.poll(scenario.type, POLL).toMatchObject({ ...refusal, available: 0 });
    expect(await scenario.type()).not.toHaveProperty("full");
    const refused = await fixture.claim(scenario.name, "gpu");
    await expect.poll(refused.status, POLL).toMatchObject({ ...refusal, phase: "Failed", inCatalogue: true });
    expect(await refused.traces()).toEqual([]);

    if (failure.symptom) {
      // The real scheduler agrees, while the VM still shows its first message.
      const forced = await fixture.claim(scenario.name, "forced");
      const { reason, message } = failure.symptom;
      await expect
        .poll(forced.status, POLL)
        .toMatchObject({ phase: "Pending", reason, message: expect.stringMatching(message) });
      await expect.poll(async () => findCondition((await forced.vm())!, "PodScheduled")?.message, POLL).toMatch(STALE);
      await forced.release();
      await expect.poll(forced.read, POLL).toBeUndefined();
      expect(await forced.traces()).toEqual([]);
    }

    await (failure.fix?.(scenario) ?? scenario.offer({ image: "Ubuntu 24.04 LTS" }));
    await expect.poll(scenario.type, POLL).toMatchObject({ available: 1 });
    const machine = await fixture.claim(scenario.name, "gpu");
    await expect
      .poll(machine.status, POLL)
      .toMatchObject({ reason: "Running", message: expect.stringContaining(`on ${scenario.name}.`) });
  });
});

describe("on a healthy GPU host with no Longhorn disk, and no Setting anywhere", { sequential: true }, async () => {
  const scenario = await setUpScenario();
  const broken = (message: string) => ({
    available: 0,
    reason: "StorageUnavailable",
    message: expect.stringContaining(message),
  });

  it("the type is available, with no warning", async () => {
    await expect.poll(scenario.type).toEqual({
      name: "gpu",
      resources: { cpu: "8", memory: "32Gi", "nvidia.com/gpu": 1 },
      properties: {},
      templateHash: expect.any(String),
      cost: 10_144,
      available: 1,
    });
  });

  it("a provisioner that is down blocks every type", async () => {
    const provisioner = { namespace: LONGHORN_NAMESPACE, name: "csi-provisioner" };
    await cluster.client.patch(Deployments, provisioner, { spec: { replicas: 0 } });
    await expect.poll(scenario.type).toMatchObject(broken("no pod of longhorn-system/csi-provisioner is available"));
    const gone = await scenario.type();
    await cluster.client.delete(CsiDrivers, { name: LONGHORN_DRIVER });
    await expect.poll(scenario.type).toMatchObject(broken("the CSIDriver driver.longhorn.io is missing"));
    await cluster.client.create(CsiDrivers, { metadata: { name: LONGHORN_DRIVER }, spec: {} });
    await cluster.client.patch(Deployments, provisioner, { spec: { replicas: 1 } });
    await expect.poll(scenario.type).toMatchObject({ available: 1, templateHash: gone?.templateHash });
  });

  it("too few hosts for the replicas is a warning, unless Longhorn refuses degraded disks", async () => {
    await harvester.addImage("default/five", { parameters: { numberOfReplicas: "5" } });
    await scenario.offer({ image: "five" });
    await expect
      .poll(scenario.type)
      .toMatchObject({ available: 1, warnings: [expect.stringContaining("will run degraded")] });
    const metadata = { namespace: LONGHORN_NAMESPACE, name: "allow-volume-creation-with-degraded-availability" };
    await cluster.client.create(LonghornSettings, { metadata, value: "false" });
    await expect
      .poll(scenario.type)
      .toMatchObject(broken("keeps 5 replicas, and only host-1, host-2, host-3 can take one"));
    await scenario.offer();
  });

  it("three claims for the one GPU make one VM, whichever of two types they name", async () => {
    const secondType = {
      name: "gpu",
      resources: { cpu: 1, memory: "1Gi" },
      devices: [{ deviceName: scenario.device }],
    };
    await fixture.offer("twin", { harvester: buildHarvesterSpec([secondType]) });
    await expect
      .poll(() => Promise.all([scenario.type(), fixture.getNodeType("twin", "gpu")]))
      .toMatchObject([{ available: 1 }, { available: 1 }]);
    const machines = await Promise.all(
      [scenario.name, "twin", scenario.name].map((provider) => fixture.claim(provider, "gpu")),
    );
    const reasons = async () =>
      (await Promise.all(machines.map(({ status }) => status()))).map((status) => status?.reason);
    await expect
      .poll(async () => (await reasons()).sort())
      .toEqual(["DeviceUnavailable", "DeviceUnavailable", "Running"]);
    expect((await Promise.all(machines.map(({ vm }) => vm()))).filter(Boolean)).toHaveLength(1);

    // Only the winner's type is full: giving back a machine of the other would free nothing.
    const winner = machines[(await reasons()).indexOf("Running")]!;
    const providers = [scenario.name, "twin"];
    const winning = (await winner.read())!.spec.providerRef;
    const types = () =>
      Promise.all(providers.map(async (name) => ((await fixture.getNodeType(name, "gpu"))?.full ? name : undefined)));
    await expect.poll(async () => (await types()).filter(Boolean)).toEqual([winning]);
    await winner.release();
    await expect.poll(scenario.type).toMatchObject({ available: 1 });
  });

  it("what is available is what the scheduler then places, with the overcommit that is set", async () => {
    const labels = { tight: "yes" };
    await harvester.addHost("tight", { resources: { cpu: 16, memory: "10Gi" }, labels, hasDisk: false });
    const type = {
      name: "small",
      resources: { cpu: 2, memory: "4Gi" },
      hostSelector: [{ key: "tight", operator: "Exists" as const }],
    };
    await fixture.offer("tight", {
      harvester: buildHarvesterSpec([type, { ...type, name: "forced", ignore: ["InsufficientResources"] }]),
    });
    await expect.poll(() => fixture.getNodeType("tight", "small")).toMatchObject({ available: 3 });
    await cluster.client.create(HarvesterSettings, {
      metadata: { name: "overcommit-config" },
      value: '{"cpu":1000,"memory":200}',
    });
    await expect.poll(() => fixture.getNodeType("tight", "small")).toMatchObject({ available: 4 });

    const machines = await Promise.all(Array.from({ length: 5 }, () => fixture.claim("tight", "forced")));
    const reasons = async () =>
      (await Promise.all(machines.map(({ status }) => status()))).map((status) => status?.reason).sort();
    await expect.poll(reasons).toEqual([...Array(4).fill("Running"), "Unschedulable"]);
    expect((await cluster.client.list(PersistentVolumeClaims)).every(({ status }) => status?.phase === "Bound")).toBe(
      true,
    );
  });
});
