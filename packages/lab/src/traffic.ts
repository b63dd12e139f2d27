import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { Nodes } from "@nodeyard/types";
import { parse } from "yaml";
import type { Cluster } from "./clusters/cluster.ts";
import { issueClientCertificate } from "./clusters/credentials.ts";
import type { RealMachine } from "./machines/real/hypervisor.ts";
import { GATEWAY } from "./machines/real/network.ts";
import { LOOPBACK } from "./ports.ts";
import { findBundle } from "./repository.ts";
import type { ServiceOptions } from "./services.ts";
import type { LabProcess, Supervisor } from "./supervisor/supervisor.ts";
import { obtainNginx } from "./tools/debian.ts";
import type { Tools } from "./tools/load.ts";
import { run } from "./tools/run.ts";
import { until } from "./until.ts";

/** Services and load balancers on real machines. The gateway, which is in no cluster, is the outside. */
export class Traffic {
  constructor(
    private readonly supervisor: Supervisor,
    private readonly tools: Tools,
  ) {}

  /** Starts the real kube-proxy on a node, and makes its pods reachable from the other machines. */
  async connect(cluster: Cluster, machine: RealMachine): Promise<void> {
    const range = await until("a pod range", async () => (await cluster.client.get(Nodes, machine))?.spec?.podCIDR);
    await this.runOutside(
      "sh",
      "-c",
      `echo 1 >/proc/sys/net/ipv4/ip_forward && ip route replace ${range} via ${machine.address}`,
    );
    const kubeconfig = this.writeMachineKubeconfig(
      cluster.writeKubeconfig(await issueClientCertificate(cluster.authority, "system:kube-proxy")),
    );
    await machine.put(kubeconfig, "/etc/kube-proxy.conf");
    await machine.put(this.tools.getPath("kube-proxy"), "/usr/local/bin/kube-proxy");
    const flags = ["--kubeconfig=/etc/kube-proxy.conf", "--conntrack-max-per-core=0", "--oom-score-adj=0"];
    await machine.exec("systemd-run", "--unit=kube-proxy", "kube-proxy", ...flags);
    await until("kube-proxy", () =>
      machine.exec("sh", "-c", "iptables -t nat -S KUBE-SERVICES | grep default/kubernetes"),
    );
  }

  /** Starts cloud-controller's proxy and the real NGINX in a node's network, as its pod would. Without a machine, outside. */
  async startProxy(
    node: { name: string; pid?: number },
    { kubeconfig, namespace = "default", config = {} }: ServiceOptions,
  ): Promise<LabProcess> {
    const { supervisor } = this;
    const values = (typeof config === "string" ? parse(config) : config) as { loadBalancer?: { nginx?: object } };
    const nginx = { ...values.loadBalancer?.nginx, ...(await obtainNginx()) };
    const [name, port] = [`proxy-${node.name}`, await supervisor.port()];
    const file = join(supervisor.directory, `${name}.json`);
    writeFileSync(file, JSON.stringify({ ...values, loadBalancer: { ...values.loadBalancer, nginx } }));
    const flags = [
      `--config=${file}`,
      `--kubeconfig=${this.writeMachineKubeconfig(kubeconfig)}`,
      `--namespace=${namespace}`,
      `--bind=${LOOPBACK}`,
      `--health-port=${port}`,
    ];
    const command = [
      "nsenter",
      `--target=${node.pid ?? supervisor.pid}`,
      "--net",
      process.execPath,
      findBundle("cloud-controller"),
      "proxy",
      ...flags,
    ];
    return supervisor.spawn(name, command, { NODE_NAME: node.name });
  }

  /** Runs a command outside every cluster. */
  runOutside(...command: string[]): Promise<string> {
    const env = { PATH: `${process.env.PATH}:/usr/sbin:/sbin` };
    return run("nsenter", [`--target=${this.supervisor.pid}`, "--net", ...command], { env });
  }

  get(url: string): Promise<string> {
    return this.runOutside("curl", "--silent", "--show-error", "--fail", "--noproxy", "*", "--max-time", "5", url);
  }

  private writeMachineKubeconfig(kubeconfig: string): string {
    const path = `${kubeconfig}.machine`;
    writeFileSync(path, readFileSync(kubeconfig, "utf8").replace(LOOPBACK, GATEWAY), { mode: 0o600 });
    return path;
  }
}
