import { Client } from "@nodeyard/kube";
import { BUSYBOX_IMAGE, issueClientCertificate } from "@nodeyard/lab";
import { Nodes, type Pod, Pods, toKey } from "@nodeyard/types";
import type { DemoEnvironment } from "./environment.ts";
import { type Narrator, verify } from "./narrator.ts";

export async function showOwnPod(env: DemoEnvironment, narrator: Narrator, nodeName: string): Promise<void> {
  const { lab, host } = env;
  const neighbour = { namespace: "default", name: "neighbour" };
  await host.client.create(Pods, {
    metadata: neighbour,
    spec: { nodeName, containers: [{ name: "app", image: BUSYBOX_IMAGE }] },
  });
  await narrator.waitFor(
    "a neighbour to run",
    async () => (await host.client.get(Pods, neighbour))?.status?.phase === "Running",
  );
  narrator.say(`someone else's pod now runs on ${nodeName} too`);

  const kubelet = await connectToKubelet(env, nodeName);
  try {
    const { items } = await kubelet.json<{ items: Pod[] }>({ method: "GET", path: "/pods" });
    const listed = items.map(({ metadata }) => toKey(metadata)).join(", ");
    verify(listed === "default/web", `the kubelet to list only default/web, not ${listed}`);
    narrator.say(`team-a asks the node's kubelet, whose certificate its own CA signed, and is shown only ${listed}`);
    if (lab.tier === "simulated") return narrator.say("a simulated machine has no metrics to show");

    const metrics = await kubelet.text({ method: "GET", path: "/metrics/resource" });
    const [sample] = /^pod_memory_working_set_bytes\{namespace="default",pod="web"} \S+/m.exec(metrics) ?? [];
    verify(sample && !/neighbour|-x-/.test(metrics), "metrics of that pod alone, under the tenant's name");
    narrator.say(`its metrics come under the tenant's names: ${sample}`);
  } finally {
    kubelet.close();
  }
}

/** The lab has no DNS, so the node's hostname is sent to loopback. The certificate is still checked against it. */
async function connectToKubelet({ lab, sharedTenant, proxyPort }: DemoEnvironment, name: string): Promise<Client> {
  const { authority, client } = sharedTenant;
  const servername = (await client.get(Nodes, { name }))?.status?.addresses?.find(
    ({ type }) => type === "Hostname",
  )?.address;
  const tls = {
    ...(await issueClientCertificate(authority, "admin", "system:masters")),
    ca: authority.cert,
    servername,
  };
  const identity = { server: `https://127.0.0.1:${proxyPort}`, tls, headers: {} };
  return Client.connect(() => Promise.resolve(identity), { name: "demo", log: lab.log });
}
