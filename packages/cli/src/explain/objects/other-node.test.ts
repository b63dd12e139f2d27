import type { DrainBlocker, MachineClaim, Node, Pod } from "@nodeyard/types";
import { expect, it } from "vitest";
import { diagnoseSharedNode, diagnoseUnmanagedNode, listEvacuatingClaims } from "./other-node.ts";

const pod = {
  metadata: { namespace: "vms", name: "p", ownerReferences: [{ kind: "VirtualMachineInstance", name: "a" }] },
} as Pod;

it.each([
  ["NodeLost", "NodeLost"],
  ["KubeletReady", "SharedNode"],
])("a shared node whose Ready condition says %s names the pods that keep it", (condition, reason) => {
  const node = { metadata: { name: "n" }, status: { conditions: [{ type: "Ready", reason: condition }] } } as Node;
  expect(diagnoseSharedNode(node, [pod])).toMatchObject({ reason, cause: expect.stringContaining("the pod vms/p") });
});

it.each<[boolean, DrainBlocker["reason"], string]>([
  [true, "PodDisruptionBudget", "DrainBlocked"],
  [true, "DoNotDisrupt", "NotManaged"],
  [false, "PodDisruptionBudget", "NotManaged"],
])("another node with unschedulable: %s and the blocker %s is %s", (unschedulable, blocker, reason) => {
  const node = { metadata: { name: "n" }, spec: { unschedulable } };
  expect(diagnoseUnmanagedNode(node, [{ pod: "a/b", reason: blocker }]).reason).toBe(reason);
});

it("finds the evacuating machines of this host alone", () => {
  const build = (namespace: string, name: string, status: string) =>
    ({
      status: { location: { namespace, name }, conditions: [{ type: "Evacuating", status }] },
    }) as unknown as MachineClaim;
  const claims = [
    build("vms", "a", "True"),
    build("vms", "a", "False"),
    build("vms", "b", "True"),
    build("x", "a", "True"),
  ];
  expect(listEvacuatingClaims([pod], claims)).toEqual([claims[0]]);
});
