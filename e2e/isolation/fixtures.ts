import { BUSYBOX_IMAGE, type Cluster } from "@nodeyard/lab";
import { ConfigMaps, Events, type NodePool, Pods, type PodSpec, Secrets } from "@nodeyard/types";

export const POLL = { interval: 300 };
export const STATUS = { subresource: "status" };
export const MARK = "pwned";
export const SHELL = `x'"; $(touch /${MARK}) \`touch /${MARK}\` \${file("/${MARK}")} }\nruncmd: [${MARK}]`;

export const createEventReader =
  ({ client }: Cluster) =>
  async () =>
    (await client.list(Events)).map(({ involvedObject, message }) => `${involvedObject.name}: ${message}`).join("\n");
export const runPod = ({ client }: Cluster, name: string, spec: Partial<PodSpec>, cpu = "1m") =>
  client.create(Pods, {
    metadata: { namespace: "default", name },
    spec: { containers: [{ name: "app", image: BUSYBOX_IMAGE, resources: { requests: { cpu } } }], ...spec },
  });
export const buildClassRef = (name: string) => ({ group: "nodeyard.dev", kind: "MachineClass", name });
export const buildNodePool = (name: string, className: string, more: Partial<NodePool["spec"]> = {}): NodePool => ({
  metadata: { name },
  spec: { template: { spec: { nodeClassRef: buildClassRef(className), requirements: [] } }, ...more },
});

export const PLANTED = {
  "terraform.vcluster.com/credentials": MARK,
  "vcluster.com/user-data": MARK,
  "instance-type-note": MARK,
};

/** Puts code into the objects that the shim reads from a tenant. */
export const plantCode = ({ client }: Cluster) =>
  Promise.all([
    client.patch(ConfigMaps, { namespace: "kube-public", name: "cluster-info" }, { data: { note: SHELL } }),
    client.patch(
      ConfigMaps,
      { namespace: "kube-system", name: "kubeadm-config" },
      {
        data: {
          ClusterConfiguration: JSON.stringify({ kubernetesVersion: `v1.34.3${SHELL}`, controlPlaneEndpoint: SHELL }),
        },
      },
    ),
    client.create(Secrets, {
      metadata: { namespace: "default", name: MARK, labels: { "terraform.vcluster.com/provider": "cloud" } },
      stringData: { TF_CLI_ARGS: SHELL },
    }),
  ]);
