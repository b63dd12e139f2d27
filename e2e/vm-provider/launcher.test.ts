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
import { overcommit } from "../../packages/lab/src/stand-ins/harvester/rewrite.ts";
import { instanceFor } from "../../packages/lab/src/stand-ins/kubevirt/instance.ts";
import { launcherFor } from "../../packages/lab/src/stand-ins/kubevirt/launcher.ts";
import { blueprintOf } from "../../packages/vm-provider/src/blueprint/blueprint.ts";
import { designOf } from "../../packages/vm-provider/src/blueprint/design.ts";
import { amountsOf } from "../../packages/vm-provider/src/preflight/amounts.ts";
import { Hosts } from "../../packages/vm-provider/src/preflight/hosts.ts";
import { prospectOf } from "../../packages/vm-provider/src/preflight/prospect.ts";
import { shelfOf, type Survey } from "../../packages/vm-provider/src/site/survey.ts";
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
  const blueprint = blueprintOf(designOf({ metadata: { name: "p" }, spec } as NodeProvider, type));

  it("is what the preflight expects", async () => {
    const hostOf = (name: string, labels: Labels) => {
      return { metadata: { name }, name, labels, taints: [], isReady: true, allocatable: requests };
    };
    const without = (key: string) => Object.fromEntries(Object.entries(selector).filter(([each]) => each !== key));
    const hosts = [
      hostOf("fit", selector),
      hostOf("obsolete", { ...selector, [OBSOLETE_MODEL]: "true" }),
      ...Object.keys(selector).map((key) => hostOf(`without ${key}`, without(key))),
    ];
    const objects = new Map<object, KubeObject[]>([
      [Hosts, hosts],
      [KubeVirtInstalls, [install]],
      [ClusterInstancetypes, [INSTANCETYPE]],
    ]);
    const prospect = await prospectOf(blueprint, { read: async (kind) => shelfOf(objects.get(kind) ?? []) } as Survey);

    expect(prospect.requests).toEqual(requests);
    expect(prospect.hosts?.map(({ name }) => name)).toEqual(hasNamedModel ? ["fit", "obsolete"] : ["fit"]);
    const { ofLauncher } = prospect.demand;
    expect(limits && [ofLauncher["limits.cpu"], ofLauncher["limits.memory"]]).toEqual(limits);
  });

  it("is what the stand-in makes", () => {
    const vm = { metadata: { name: "vm", uid: "vm" }, spec: structuredClone(blueprint.template.spec) };
    if (platform === "harvester") overcommit(vm.spec.template.spec.domain!);
    const ratio = platform === "harvester" && { additionalGuestMemoryOverheadRatio: "1.5" };
    const instance = instanceFor(vm, install, vm.spec.instancetype && INSTANCETYPE);
    instance.metadata.uid = "instance";
    const pod = launcherFor(instance, { configuration: { ...configuration, ...ratio }, quotaKeys: [] }).spec!;

    expect(amountsOf(sumPodRequests(pod))).toEqual(requests);
    expect(pod.nodeSelector).toEqual(selector);
    expect(pod.affinity?.nodeAffinity?.requiredDuringSchedulingIgnoredDuringExecution?.nodeSelectorTerms).toEqual(
      hasNamedModel ? undefined : [{ matchExpressions: [{ key: OBSOLETE_MODEL, operator: "DoesNotExist" }] }],
    );
    const own = amountsOf(pod.containers[0]?.resources?.limits);
    expect(own.memory && [own.cpu, own.memory]).toEqual(limits);
  });
});
