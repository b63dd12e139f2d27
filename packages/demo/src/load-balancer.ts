import { BUSYBOX_IMAGE, installBalancer, type RealMachine } from "@nodeyard/lab";
import { Pods, Services } from "@nodeyard/types";
import type { DemoEnvironment } from "./environment.ts";
import { type Narrator, verify } from "./narrator.ts";

const PAGE = "hello through a LoadBalancer";

export async function fetchPage({ lab, host, hostMachines }: DemoEnvironment, narrator: Narrator): Promise<void> {
  if (lab.tier === "simulated") return narrator.say("skipped: simulated machines carry no traffic");
  const machines = hostMachines as RealMachine[];
  const metadata = { namespace: "default", name: "page", labels: { app: "page" } };
  const command = ["sh", "-c", `echo ${PAGE} >/tmp/index.html && exec httpd -f -p 8080 -h /tmp`];
  await host.client.create(Pods, { metadata, spec: { containers: [{ name: "page", image: BUSYBOX_IMAGE, command }] } });
  const spec = { type: "LoadBalancer", selector: metadata.labels, ports: [{ port: 80, targetPort: 8080 }] };
  await host.client.create(Services, { metadata, spec });
  narrator.say("the host has no cloud provider, so its new LoadBalancer Service is pending");

  const [startProxy] = await Promise.all([
    installBalancer(lab, host),
    ...machines.map((machine) => lab.traffic.connect(host, machine)),
  ]);
  await Promise.all(machines.map(startProxy));
  narrator.say("cloud-controller is installed, and runs the real NGINX on both nodes");
  const addresses = await narrator.waitFor("two addresses", async () => {
    const ingress = (await host.client.get(Services, metadata))?.status?.loadBalancer?.ingress ?? [];
    return ingress.length === machines.length && ingress.map(({ ip }) => ip);
  });
  narrator.say(`the Service gets ${addresses.join(" and ")}`);
  const page = await narrator.waitFor("the page", () => lab.traffic.get(`http://${addresses[0]}/`));
  verify(page.includes(PAGE), `the page to say "${PAGE}"`);
  narrator.say(`from outside the cluster, http://${addresses[0]}/ says: ${page.trim()}`);
}
