// The lab's stand-in against recordings of the real KubeVirt. It needs no cluster.
import { sumPodRequests } from "@nodeyard/types";
import { expect, it } from "vitest";
import { overcommit } from "../../packages/lab/src/stand-ins/harvester/mutate-vm.ts";
import { buildInstance } from "../../packages/lab/src/stand-ins/kubevirt/instance.ts";
import { buildLauncher } from "../../packages/lab/src/stand-ins/kubevirt/launcher.ts";
import { toAmounts } from "../../packages/vm-provider/src/preflight/amounts.ts";
import { buildTemplate } from "../../packages/vm-provider/src/testing/objects.ts";
import {
  expandRecording,
  INSTANCETYPE,
  OBSOLETE_MODEL,
  RECORDED,
} from "../../packages/vm-provider/src/testing/recorded-launchers.ts";

it.each(Object.entries(RECORDED))("the stand-in creates KubeVirt's launcher pod for a VM with %s", (_, recorded) => {
  const { platform, type, install, requests, selector } = expandRecording(recorded);
  const { limits, hasNamedModel } = recorded;
  const { configuration } = install.spec;
  const vm = {
    metadata: { name: "vm", uid: "vm" },
    spec: buildTemplate(type, { image: "os" }, platform).manifest.spec,
  };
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
