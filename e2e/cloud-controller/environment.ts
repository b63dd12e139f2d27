// The contracts, against real API servers. Nodes are only objects here, and the test renews the proxies' Leases.
import { Ledger } from "@nodeyard/kube";
import { installBalancer, installRelease } from "@nodeyard/lab";
import {
  ConfigMaps,
  Events,
  formatMicroTimestamp,
  Leases,
  type Node,
  Nodes,
  type Service,
  Services,
} from "@nodeyard/types";
import { afterAll } from "vitest";
import { formatSocket, parsePlan } from "../../packages/cloud-controller/src/nginx/plan.ts";
import { labForFile } from "../support/lab.ts";

export async function setUpEnvironment() {
  const lab = await labForFile();
  const [host, tenant] = await Promise.all(
    ["host", "tenant"].map((name) => lab.addCluster(name, { kind: "api-only" })),
  );
  const { client } = tenant!;
  const onHost = host!.client;
  const POLL = { interval: 100 };
  const STATUS = { subresource: "status" };
  const mirroring = {
    machineCidrs: ["10.0.0.0/24"],
    allowedAnnotations: ["lb.example/*"],
    trustNodes: true,
    maxServices: 2,
    patience: "1s",
  };
  await Promise.all([
    host!.installChartDefinitions("karpenter-shim"),
    host!.addNamespace("claims"),
    installBalancer(lab, tenant!, { loadBalancer: { nginx: { reservedPorts: [2222, "7000-7010"] } } }),
  ]);
  const values = {
    tenant: { kubeconfigSecret: "s" },
    claimNamespace: "claims",
    loadBalancer: { backEnd: "host", class: "lab/host", host: mirroring },
  };
  const release = await installRelease(
    host!,
    "cloud-controller",
    { namespace: "team", name: "cloud-controller-team" },
    values,
  );
  // As a kill leaves it, between the removal of a mirror and that of its reservation.
  const ledger = new Ledger(onHost, { namespace: "team", name: "cloud-controller-team-ledger" });
  await ledger.reserve("left-over", { account: "services", resources: { services: 1 }, note: "default/gone" }, {});
  await lab.startService("cloud-controller", { ...release, tenantKubeconfig: tenant!.kubeconfig });

  const ip = (address: string, type = "InternalIP") => ({ type, address });
  const ready = (status: string) => [{ type: "Ready", status }];
  const addNode = (
    name: string,
    addresses: ReturnType<typeof ip>[],
    { metadata, spec }: { metadata?: object; spec?: Node["spec"] } = {},
  ) =>
    client.create(Nodes, { metadata: { name, ...metadata }, spec, status: { addresses, conditions: ready("True") } });
  const worker = { labels: { "karpenter.sh/nodepool": "w" } };
  await Promise.all([
    addNode("a", [ip("10.0.0.1"), ip("192.0.2.1", "ExternalIP")]),
    addNode("b", [ip("10.0.0.2")], {
      metadata: { annotations: { "nodeyard.dev/load-balancer-address": "192.0.2.2" } },
    }),
    addNode("w", [ip("10.0.0.3")], { metadata: worker }),
    addNode("leaving", [ip("10.0.0.4")], {
      metadata: { labels: { ...worker.labels, "node.kubernetes.io/exclude-from-external-load-balancers": "" } },
    }),
  ]);

  const plan = async () =>
    parsePlan((await client.get(ConfigMaps, { namespace: "cloud", name: "cloud-controller-cloud-plan" }))?.data);
  const proxies = new Set(["a", "b", "w"]);
  const renew = async () => {
    const annotations = { "nodeyard.dev/serving": (await plan())?.listeners.map(formatSocket).join(" ") ?? "" };
    for (const name of proxies) {
      const metadata = { namespace: "cloud", name, labels: { "nodeyard.dev/proxy-of": "cloud" }, annotations };
      await client.apply(Leases, {
        metadata,
        spec: { holderIdentity: name, renewTime: formatMicroTimestamp(new Date()) },
      });
    }
  };
  const timer = setInterval(() => void renew().catch(() => undefined), 500);
  afterAll(() => clearInterval(timer));

  async function expose(name: string, port: number, spec: Service["spec"] = {}, metadata = {}) {
    const ref = { namespace: "default", name };
    await client.create(Services, {
      metadata: { ...ref, ...metadata },
      spec: { type: "LoadBalancer", ports: [{ port }], ...spec },
    });
    const read = () => client.get(Services, ref);
    return {
      ref,
      read,
      events: readEvents(name),
      addresses: async () => (await read())?.status?.loadBalancer?.ingress?.map((each) => each.ip) ?? [],
    };
  }
  const readEvents = (name: string) => async () =>
    (await client.list(Events, { fieldSelector: `involvedObject.name=${name}` }))
      .map(({ reason, message }) => `${reason}: ${message}`)
      .join("\n");
  const BOTH = ["192.0.2.1", "192.0.2.2"];

  return {
    host,
    tenant,
    client,
    onHost,
    reserved: async () => Object.keys((await onHost.get(ConfigMaps, ledger.ref))?.data ?? {}),
    POLL,
    STATUS,
    ip,
    ready,
    addNode,
    worker,
    plan,
    proxies,
    expose,
    readEvents,
    BOTH,
  };
}
