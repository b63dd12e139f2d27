// The faults that an operator or a tenant's administrator causes.
import { readFileSync } from "node:fs";
import { pause } from "@nodeyard/kube";
import { type Cluster, type TestEnvironment, until } from "@nodeyard/lab";
import { ConfigMaps, CustomResourceDefinitions, isConditionTrue } from "@nodeyard/types";
import type { Checker } from "./checker.ts";
import { type Fault, replaceFile } from "./faults.ts";

/** Another fault may have taken the API server away. */
const waitThroughOutages = (what: string, work: () => Promise<unknown>) => until(what, work, { timeoutMs: 600_000 });

export function listLedgerDeletions({ clusters: { host } }: TestEnvironment): Fault[] {
  const ledgers = [
    { service: "karpenter-shim", namespace: "one", name: "karpenter-shim-one-ledger" },
    { service: "karpenter-shim", namespace: "two", name: "karpenter-shim-two-ledger" },
    { service: "vm-provider", namespace: "nodeyard", name: "vm-provider-ledger" },
    { service: "tofu-provider", namespace: "nodeyard", name: "tofu-provider-ledger" },
  ];
  return ledgers.map(({ service, ...ref }) => ({
    kind: `delete a ledger of ${service}`,
    target: ref.name,
    inject: () =>
      waitThroughOutages(`${ref.name} to be there`, async () => {
        const ledger = await host.client.get(ConfigMaps, ref);
        if (ledger) await host.client.delete(ConfigMaps, ledger.metadata);
        return ledger;
      }),
  }));
}

/** Each lasts until the shim has installed the CRD again. NodeClaims go with their own CRD, and with their NodePool. */
export function listCrdDeletions(tenant: Cluster, { drains }: Checker): Fault[] {
  const read = (name: string) => tenant.client.get(CustomResourceDefinitions, { name });
  const remove = async (name: string) => {
    const { metadata } = await until(`the CRD ${name}`, () => read(name), { timeoutMs: 600_000 });
    await tenant.client.delete(CustomResourceDefinitions, metadata);
    // An API server that is killed before it has established a CRD does so only after five minutes.
    await waitThroughOutages(`a new CRD ${name}`, async () => {
      const crd = await read(name);
      return crd && crd.metadata.uid !== metadata.uid && isConditionTrue(crd, "Established");
    });
  };
  return ["machineclasses.nodeyard.dev", "nodepools.karpenter.sh", "nodeclaims.karpenter.sh"].map((name) => ({
    kind: `delete the CRD ${name}`,
    target: tenant.name,
    inject: () => (name.endsWith("karpenter.sh") ? drains.during(tenant, () => remove(name)) : remove(name)),
  }));
}

/** Every replica of a release gets another tenant's kubeconfig: while it runs, or from its start. */
export function listKubeconfigSwaps({ replicas, clusters: { one, two } }: TestEnvironment): Fault[] {
  const writers = replicas.filter(({ service, options }) => options.tenantKubeconfig && service !== "kubelet-proxy");
  return [...new Set(writers.map(({ release }) => release))].flatMap((target) => {
    const group = writers.filter(({ release }) => release === target);
    const other = target.endsWith("/one") ? two : one;
    const files = group.map(({ options }) => options.tenantKubeconfig!);
    const restart = () => Promise.all(group.map((replica) => replica.process.stop().then(() => replica.start())));
    const swap = async (ms: number, after?: () => Promise<unknown>) => {
      const right = files.map((file) => readFileSync(file, "utf8"));
      for (const file of files) replaceFile(file, readFileSync(other.kubeconfig, "utf8"));
      await after?.();
      // Long enough to start, lead and act.
      await pause(5000 + ms);
      files.forEach((file, index) => replaceFile(file, right[index]!));
    };
    const { service } = group[0]!;
    return [
      { kind: "swap a kubeconfig", target, inject: (ms: number) => swap(ms) },
      { kind: `start ${service} with a wrong kubeconfig`, target, inject: (ms: number) => swap(ms, restart) },
    ];
  });
}
