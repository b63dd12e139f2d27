// Every chart, in the set-ups of the manual, side by side on one host.
import { readFileSync } from "node:fs";
import { ARCH, type Cluster, resolveInRepository } from "@nodeyard/lab";
import { EndpointSlices, NodeProviders, Secrets, Services } from "@nodeyard/types";
import { nodeyard } from "../support/cli.ts";
import type { ChartEnvironment, Install } from "./environment.ts";

const RESTRICTED = { "pod-security.kubernetes.io/enforce": "restricted" };
const one = { replicas: 1 };

/** What vCluster leaves on the host: a Service of its name, and a kubeconfig for a port-forward. */
async function actAsVCluster({ lab, host }: ChartEnvironment, tenant: Cluster): Promise<string> {
  const { name } = tenant;
  await lab.addVCluster(host, tenant, { name, namespace: name });
  const metadata = { namespace: name, name };
  const config = readFileSync(tenant.kubeconfig, "utf8").replace(/server: .*/, "server: https://localhost:8443");
  await host.client.create(Secrets, { metadata: { ...metadata, name: `vc-${name}` }, stringData: { config } });
  await host.client.create(EndpointSlices, {
    metadata: { ...metadata, labels: { "kubernetes.io/service-name": name } },
    addressType: "IPv4",
    ports: [{ port: tenant.port }],
    endpoints: [{ addresses: [tenant.joinPoint.endpoint.split(":")[0]!] }],
  });
  return (await host.client.create(Services, { metadata, spec: { ports: [{ port: 443 }] } })).spec!.clusterIP!;
}

async function grantAccess({ host }: ChartEnvironment, tenant: Cluster, uses: string): Promise<void> {
  const address = `--address=https://${tenant.joinPoint.endpoint}`;
  const { code, out, err } = await nodeyard([
    "access",
    "tenant",
    `--for=${uses}`,
    address,
    `--kubeconfig=${tenant.kubeconfig}`,
  ]);
  if (code !== 0) throw new Error(err);
  await host.kubectl(["apply", `--namespace=${tenant.name}`, "--filename=-"], out);
}

export async function prepareReleases(environment: ChartEnvironment) {
  const { lab, host } = environment;
  const [teamA, teamB, teamC] = await Promise.all([
    environment.addTenant("team-a", { kind: "virtual" }),
    environment.addTenant("team-b", { kind: "virtual" }),
    environment.addTenant("team-c"),
  ]);
  await Promise.all([
    ...["nodeyard", "placement", "team-c"].map((name) => host.addNamespace(name, RESTRICTED)),
    ...["vms", "cloud", "team-a", "team-b"].map((name) => host.addNamespace(name)),
  ]);
  const [ip] = await Promise.all([
    actAsVCluster(environment, teamA),
    lab.addVCluster(host, teamB, { name: "team-b", namespace: "team-b" }),
    grantAccess(environment, teamB, "shared-nodes"),
    grantAccess(environment, teamC, "auto-nodes,cloud-controller"),
    lab.addKubeVirt(host),
  ]);
  // The lab has no cluster DNS.
  const pod = { hostAliases: [{ ip, hostnames: ["team-a.team-a.svc"] }] };
  const syncerB = { ...one, mode: "selector", nodeSelector: "pool=b", tenant: { kubeconfigSecret: "nodeyard-tenant" } };
  const releases = {
    webhook: ["placement-webhook", { namespace: "placement" }],
    vms: ["nodeyard", { namespace: "nodeyard", file: "auto-nodes/host.yaml", values: { "vm-provider": one } }],
    tofu: ["tofu-provider", { namespace: "nodeyard", helm: 3, values: one }],
    metal: ["metal-provider", { namespace: "nodeyard", values: one }],
    capi: ["capi-provider", { namespace: "nodeyard", values: { ...one, machineNamespaces: ["vms"] } }],
    cloud: [
      "cloud-controller",
      {
        namespace: "cloud",
        helm: 3,
        values: {
          ...one,
          loadBalancer: { nginx: { streamModule: environment.streamModule, nodeSelector: { pool: "a" } } },
        },
      },
    ],
    teamA: [
      "nodeyard",
      { namespace: "team-a", helm: 3, file: "shared-nodes/tenant.yaml", values: { "node-syncer": { ...one, pod } } },
    ],
    teamB: ["node-syncer", { namespace: "team-b", values: syncerB }],
    teamC: ["nodeyard", { namespace: "team-c", file: "auto-nodes/tenant.yaml", values: { "cloud-controller": one } }],
  } satisfies Record<string, [string, Install]>;
  return { teamA, teamB, teamC, releases };
}

export async function offerVms({ host }: ChartEnvironment): Promise<void> {
  await host.kubectl(["apply", `--filename=${resolveInRepository("examples/node-provider-kubevirt.yaml")}`]);
  await host.client.patch(NodeProviders, { name: "vms" }, { spec: { properties: { "kubernetes.io/arch": ARCH } } });
}
