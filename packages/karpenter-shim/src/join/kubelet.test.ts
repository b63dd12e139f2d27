import { configSchema } from "@nodeyard/config/karpenter-shim";
import { expect, it } from "vitest";
import { buildKubeletFlags } from "./kubelet.ts";

const OWN = "provider-id=id max-pods=50";
const external = { externalCloudProvider: true };

it.each([
  [{}, [], {}, OWN],
  [{}, [{ name: "v", value: 2 }], { cpu: "1", memory: "1Gi" }, `v=2 ${OWN} kube-reserved=cpu=1,memory=1Gi`],
  [external, [], {}, `${OWN} cloud-provider=external node-ip=0.0.0.0`],
  [external, [{ name: "node-ip", value: "::" }], {}, `node-ip=:: ${OWN} cloud-provider=external`],
  [{ ...external, method: "k3s" }, [], {}, `${OWN} cloud-provider=external`],
  [{ ...external, method: "rke2" }, [], {}, OWN],
])(
  "join %j with the extra flags %j and kubeReserved %j gives the kubelet: %s",
  (join, kubeletExtraArgs, kubeReserved, expected) => {
    const config = configSchema.parse({ join, privateNodes: { joinNode: { nodeRegistration: { kubeletExtraArgs } } } });
    const flags = buildKubeletFlags({
      settings: { join: config.join, joinNode: config.privateNodes.joinNode, kubelet: {} },
      nodeName: "m",
      providerId: "id",
      instanceType: { name: "large", maxPods: 50, kubeReserved },
    });
    expect(flags.map(({ name, value }) => `${name}=${value}`).join(" ")).toBe(expected);
  },
);
