import type { KubeVirtSpec, NodeProvider } from "@nodeyard/types";

export function buildKubeVirtProvider(
  name: string,
  nodeTypes: KubeVirtSpec["nodeTypes"],
  spec: NodeProvider["spec"] = {},
): NodeProvider {
  const volumes = [{ name: "root", containerDisk: { image: "lab.invalid/node:1" } }];
  const virtualMachineTemplate = { spec: { template: { spec: { volumes } } } };
  return {
    metadata: { name },
    spec: { ...spec, kubeVirt: { clusterRef: { namespace: "vms" }, virtualMachineTemplate, nodeTypes } },
  };
}
