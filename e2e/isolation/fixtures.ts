import { BUSYBOX_IMAGE, type Cluster } from "@nodeyard/lab";
import { Events, type NodePool, Pods, type PodSpec } from "@nodeyard/types";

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
