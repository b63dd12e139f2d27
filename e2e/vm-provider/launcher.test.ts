// The preflight and the lab's stand-in, each against what the real KubeVirt did. It needs no cluster.
import {
  ClusterInstancetypes,
  type KubeObject,
  KubeVirtInstalls,
  type Labels,
  type NodeProvider,
  sumPodRequests,
} from "@nodeyard/types";
import { describe, expect, it } from "vitest";
import { overcommit } from "../../packages/lab/src/stand-ins/harvester/mutate-vm.ts";
import { buildInstance } from "../../packages/lab/src/stand-ins/kubevirt/instance.ts";
import { buildLauncher } from "../../packages/lab/src/stand-ins/kubevirt/launcher.ts";
import { type ClusterReader, createLister } from "../../packages/vm-provider/src/cluster/reader.ts";
import { toAmounts } from "../../packages/vm-provider/src/preflight/amounts.ts";
import { checkFeasibility } from "../../packages/vm-provider/src/preflight/feasibility.ts";
import { Hosts } from "../../packages/vm-provider/src/preflight/hosts.ts";
import { buildVmTemplate } from "../../packages/vm-provider/src/template/build-template.ts";
import { resolveVmOptions } from "../../packages/vm-provider/src/template/options.ts";
import { COMMON_REQUESTS, COMMON_SELECTOR, INSTANCETYPE, OBSOLETE_MODEL, RECORDED } from "./recorded-launchers.ts";

describe.each(Object.entries(RECORDED))("the launcher pod of a VM with %s", (_, recorded) => {
  const {
    platform = "kubeVirt",
    configuration = {},
    requests: [cpu, memory],
    limits,
    hasNamedModel = false,
  } = recorded;
  const requests = { cpu, memory, ...COMMON_REQUESTS, ...recorded.devices };
  const selector: Labels = { ...COMMON_SELECTOR, ...recorded.selector };
  const install = { metadata: { name: "kubevirt" }, spec: { configuration }, status: { defaultArchitecture: "amd64" } };
  const spec = { [platform]: { clusterRef: { namespace: "vms" }, image: "os", nodeTypes: [] } };
  const type = { name: "t", resources: { cpu: 2, memory: "4Gi" }, ...recorded.type };
  const vmTemplate = buildVmTemplate(resolveVmOptions({ metadata: { name: "p" }, spec } as NodeProvider, type));

  it("is what the preflight expects", async () => {
    const buildHost = (name: string, labels: Labels) => {
      return { metadata: { name }, name, labels, taints: [], isReady: true, allocatable: requests };
    };
    const without = (key: string) => Object.fromEntries(Object.entries(selector).filter(([each]) => each !== key));
    const hosts = [
      buildHost("fit", selector),
      buildHost("obsolete", { ...selector, [OBSOLETE_MODEL]: "true" }),
      ...Object.keys(selector).map((key) => buildHost(`without ${key}`, without(key))),
    ];
    const objects = new Map<object, KubeObject[]>([
      [Hosts, hosts],
      [KubeVirtInstalls, [install]],
      [ClusterInstancetypes, [INSTANCETYPE]],
    ]);
    const feasibility = await checkFeasibility(vmTemplate, {
      read: async (kind) => createLister(objects.get(kind) ?? []),
    } as ClusterReader);

    expect(feasibility.requests).toEqual(requests);
    expect(feasibility.feasibleHosts?.map(({ name }) => name)).toEqual(hasNamedModel ? ["fit", "obsolete"] : ["fit"]);
    const { podUsage } = feasibility.demand;
    expect(limits && [podUsage["limits.cpu"], podUsage["limits.memory"]]).toEqual(limits);
  });

  it("is what the stand-in makes", () => {
    const vm = { metadata: { name: "vm", uid: "vm" }, spec: structuredClone(vmTemplate.manifest.spec) };
    if (platform === "harvester") overcommit(vm.spec.template.spec.domain!);
    const ratio = platform === "harvester" && { additionalGuestMemoryOverheadRatio: "1.5" };
    const instance = buildInstance(vm, install, vm.spec.instancetype && INSTANCETYPE);
    instance.metadata.uid = "instance";
    const pod = buildLauncher(instance, { configuration: { ...configuration, ...ratio }, quotaKeys: [] }).spec!;

    expect(toAmounts(sumPodRequests(pod))).toEqual(requests);
    expect(pod.nodeSelector).toEqual(selector);
    expect(pod.affinity?.nodeAffinity?.requiredDuringSchedulingIgnoredDuringExecution?.nodeSelectorTerms).toEqual(
      hasNamedModel ? undefined : [{ matchExpressions: [{ key: OBSOLETE_MODEL, operator: "DoesNotExist" }] }],
    );
    const own = toAmounts(pod.containers[0]?.resources?.limits);
    expect(own.memory && [own.cpu, own.memory]).toEqual(limits);
  });
});
