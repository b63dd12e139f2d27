// Drives vm-provider, installed in `nodeyard`, and reads what it records.
import { type Cluster, until } from "@nodeyard/lab";
import {
  ConfigMaps,
  getUsageRecordName,
  MACHINE_ANNOTATION,
  MachineClaims,
  NodeProviders,
  type ObjectRef,
  parseUsageRecord,
  Secrets,
  toUnixSeconds,
  VirtualMachineInstances,
  VirtualMachines,
} from "@nodeyard/types";
import { expect } from "vitest";
import type { Report } from "../../packages/cli/src/usage/report.ts";
import { nodeyardJson } from "./cli.ts";
import { buildKubeVirtProvider } from "./kubevirt.ts";
import { createUniqueName } from "./lab.ts";

export const HOUR = 3600;
/** So that a cost in the report is a number of seconds. */
export const PER_SECOND = HOUR;
const resources = { cpu: "100m", memory: "128Mi" };
export const getNow = () => toUnixSeconds(Date.now());
export const toTime = (seconds: number) => new Date(seconds * 1000).toISOString();
export const listReasons = ({ warnings }: Report) =>
  warnings.map(({ reason }) => reason).filter((reason) => reason !== "BeforeRecord");
export const getRecordRef = (tenant: string, namespace = "claims") => ({
  namespace: "nodeyard",
  name: getUsageRecordName("vm-provider", { namespace, tenant }),
});

/** Hours are counted in whole seconds. */
export async function waitForNextSecond(): Promise<number> {
  const start = getNow();
  return until("the next second", () => getNow() > start && getNow());
}

export function createUsageFixture(host: Cluster) {
  const { client } = host;
  const onHost = `--kubeconfig=${host.kubeconfig}`;
  const runUsage = (...args: string[]): Promise<Report> => nodeyardJson(["usage", onHost, ...args]);

  async function readMachines(tenant: string, namespace?: string) {
    const stored = await client.get(ConfigMaps, getRecordRef(tenant, namespace));
    return (stored && parseUsageRecord(stored)?.machines) ?? [];
  }

  async function offer(name: string, costs: Record<string, number | undefined>) {
    const types = Object.entries(costs).map(([type, cost]) => ({ name: type, resources, cost }));
    const { metadata } = await client.apply(NodeProviders, buildKubeVirtProvider(name, types));
    await until(
      "the types",
      async () => (await client.get(NodeProviders, { name }))?.status?.observedGeneration === metadata.generation,
    );
  }

  async function claim(
    tenant: string,
    { provider = "vms", type = "t", pool = "p", namespace = "claims", annotations = {} } = {},
  ) {
    const ref = { namespace, name: createUniqueName("machine") };
    await client.create(Secrets, { metadata: ref, stringData: { userdata: "#cloud-config" } });
    const spec = { providerRef: provider, typeRef: type, tenant, pool, joinSecretRef: { name: ref.name } };
    await client.create(MachineClaims, { metadata: { ...ref, annotations }, spec });
    const read = () => client.get(MachineClaims, ref);
    const vm = { namespace: "vms", name: ref.name };
    await until("an answer", async () => ["Available", "Failed"].includes((await read())?.status?.phase ?? ""));
    const remove = async () => {
      await client.delete(MachineClaims, ref);
      await until("the claim to go", async () => !(await read()));
    };
    const removeVm = async () => {
      await client.delete(VirtualMachines, vm);
      await until("the VM to go", async () => !(await client.get(VirtualMachineInstances, vm)));
    };
    return { ref, vm, read, remove, removeVm };
  }

  /** Also checks that the command bills exactly the recorded lives, which must all have ended. */
  async function readBilledLives(tenant: string) {
    const [machines, report] = await Promise.all([readMachines(tenant), runUsage(`--tenant=${tenant}`)]);
    expect(report.total.cost).toBe(machines.reduce((sum, { start, end }) => sum + end - start, 0));
    return { machines, reasons: listReasons(report) };
  }

  async function forgetMachines(tenant: string) {
    const record = parseUsageRecord((await client.get(ConfigMaps, getRecordRef(tenant)))!);
    await client.patch(ConfigMaps, getRecordRef(tenant), {
      data: { usage: JSON.stringify({ ...record, machines: [] }) },
    });
  }

  /** Turns a claim into one without a price, which release 0.1 admitted and built at that time. */
  async function makeOld(ref: ObjectRef, time: number, { isBuildSaved }: { isBuildSaved: boolean }) {
    const { metadata, status } = (await client.get(MachineClaims, ref))!;
    const record = JSON.stringify({ ...JSON.parse(metadata.annotations![MACHINE_ANNOTATION]!), cost: undefined });
    await client.patch(MachineClaims, ref, { metadata: { annotations: { [MACHINE_ANNOTATION]: record } } });
    const conditions = status!
      .conditions!.filter(({ type }) => isBuildSaved || type === "Admitted")
      .map((each) => ({ ...each, lastTransitionTime: toTime(time) }));
    const summary = isBuildSaved ? {} : { phase: "Pending" as const, reason: "Admitted" };
    await client.patch(
      MachineClaims,
      ref,
      { status: { ...summary, cost: null, conditions } },
      { subresource: "status" },
    );
  }

  return { forgetMachines, makeOld, onHost, runUsage, readMachines, offer, claim, readBilledLives };
}
