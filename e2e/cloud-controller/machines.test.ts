import { readFileSync } from "node:fs";
import { resolveInRepository } from "@nodeyard/lab";
import { createSigningRequest, generateKeys } from "@nodeyard/service";
import { CertificateSigningRequests, EndpointSlices, MachineClaims, Nodes, Services } from "@nodeyard/types";
import { describe, expect, it } from "vitest";
import { setUpEnvironment } from "./environment.ts";

const { host, tenant, client, onHost, POLL, STATUS, ip, ready, addNode, worker, expose, readEvents } =
  await setUpEnvironment();

async function addMachine(name: string, status: object, node: Parameters<typeof addNode>[2] = {}) {
  const metadata = { namespace: "claims", name, labels: { "nodeyard.dev/tenant": "team" } };
  await onHost.create(MachineClaims, {
    metadata,
    spec: { providerRef: "p", typeRef: "small", tenant: "team", pool: "w", joinSecretRef: { name } },
  });
  const set = (next: object) => onHost.patch(MachineClaims, metadata, { status: next }, STATUS);
  await set(status);
  await addNode(name, [], {
    metadata: { ...worker, ...node.metadata },
    spec: { providerID: `nodeyard://claims/${name}`, ...node.spec },
  });
  const read = () => client.get(Nodes, { name });
  const taints = async () =>
    (await read())?.spec?.taints?.map(({ key }) => key.split("/")[1]).filter((key) => key !== "not-ready");
  return {
    metadata,
    set,
    read,
    taints,
    setReady: (state: string) => client.patch(Nodes, { name }, { status: { conditions: ready(state) } }, STATUS),
  };
}

describe("the host back end", { sequential: true }, () => {
  const mirrors = () => onHost.list(Services, { namespace: "team" });
  const mirrored = { loadBalancerClass: "lab/host" };

  it("passes on only what is allowed, and copies the address back", async () => {
    const liar = await addMachine("liar", { addresses: [ip("10.0.0.5")] });
    await client.patch(Nodes, { name: "liar" }, { status: { addresses: [ip("10.0.0.99")] } }, STATUS);
    await addNode("thief", [ip("10.96.0.1")], { metadata: worker });
    const annotations = { "lb.example/size": "small", "other.example/subnet": "the-host's" };
    const service = await expose(
      "mirrored",
      80,
      { ...mirrored, loadBalancerIP: "198.51.100.7", externalIPs: ["198.51.100.8"] },
      { annotations },
    );
    await expect.poll(service.events, POLL).toContain("AddressNotAllowed: Its loadBalancerIP");
    expect(await mirrors()).toEqual([]);
    await client.patch(Services, service.ref, { spec: { loadBalancerIP: null } });
    await expect.poll(service.events, POLL).toMatch(/HostHasNoLoadBalancer: .*nginx back end/);
    await expect.poll(service.events, POLL).toContain("node thief has no address");
    const [mirror] = await mirrors();
    expect(JSON.stringify([mirror?.spec, mirror?.metadata.annotations])).not.toMatch(/198\.51|subnet/);
    expect(mirror?.metadata.annotations).toMatchObject({ "lb.example/size": "small" });
    const targets = async () =>
      (await onHost.list(EndpointSlices, { namespace: "team" }))[0]?.endpoints
        ?.flatMap(({ addresses }) => addresses)
        .sort();
    await expect.poll(targets, POLL).toEqual(["10.0.0.1", "10.0.0.2", "10.0.0.3", "10.0.0.5"]);
    await liar.set({ addresses: [ip("10.0.0.6")] });
    await expect.poll(targets, POLL).toContain("10.0.0.6");

    await onHost.patch(
      Services,
      mirror!.metadata,
      { status: { loadBalancer: { ingress: [{ ip: "203.0.113.1" }] } } },
      STATUS,
    );
    await expect.poll(service.addresses, POLL).toEqual(["203.0.113.1"]);
  });

  it("gives a Service no more of the host's node ports than its limit, and keeps its mirror", async () => {
    const ref = { namespace: "default", name: "mirrored" };
    const ports = Array.from({ length: 21 }, (_, index) => ({ name: `p${index}`, port: 80 + index }));
    const [before] = await mirrors();
    await client.patch(Services, ref, { spec: { ports } });
    await expect.poll(readEvents("mirrored"), POLL).toMatch(/LimitReached: A Service may have 20 ports/);
    expect(await mirrors()).toMatchObject([
      { metadata: { uid: before?.metadata.uid }, spec: { ports: [{ port: 80 }] } },
    ]);
    await client.patch(Services, ref, { spec: { ports: ports.slice(0, 2) } });
    await expect.poll(async () => (await mirrors())[0]?.spec?.ports, POLL).toHaveLength(2);
  });

  it("serves source ranges only while no node is public, and then without the host's node ports", async () => {
    const ref = { namespace: "default", name: "mirrored" };
    const nodePorts = async () => (await mirrors())[0]?.spec?.ports?.flatMap(({ nodePort }) => nodePort ?? []);
    const targets = async () => (await onHost.list(EndpointSlices, { namespace: "team" }))[0]?.endpoints ?? [];
    await client.patch(Services, ref, { spec: { loadBalancerSourceRanges: ["198.51.100.0/24"] } });
    await expect
      .poll(readEvents("mirrored"), POLL)
      .toContain("SourceRangesNotEnforced: The node a has a public address");
    expect(await targets()).toEqual([]);

    await client.patch(Nodes, { name: "a" }, { status: { addresses: [ip("10.0.0.1")] } }, STATUS);
    await expect.poll(nodePorts, POLL).toEqual([]);
    await expect.poll(targets, POLL).not.toEqual([]);
    await client.patch(Services, ref, { spec: { loadBalancerSourceRanges: null } });
    await expect.poll(nodePorts, POLL).toHaveLength(2);
  });

  it("holds the tenant's limit, and collects the mirror of a Service that went without its finalizer", async () => {
    const services = await Promise.all(["x", "y", "z"].map((name) => expose(name, 80, mirrored)));
    const refused = async () =>
      (await Promise.all(services.map(({ events }) => events()))).filter((text) => text.includes("LimitReached"));
    await expect.poll(refused, POLL).toHaveLength(2);
    expect(await mirrors()).toHaveLength(2);
    const owners = async () => (await mirrors()).map(({ metadata }) => metadata.annotations?.["nodeyard.dev/service"]);
    const stripped = {
      metadata: { finalizers: null, annotations: null },
      spec: { type: "ClusterIP", loadBalancerClass: null },
    };
    await client.patch(Services, { namespace: "default", name: "mirrored" }, stripped);
    await expect
      .poll(owners, POLL)
      .toSatisfy((keys: string[]) => keys.length === 2 && !keys.includes("default/mirrored"));
    for (const { ref } of services) await client.delete(Services, ref);
    await expect
      .poll(async () => [...(await mirrors()), ...(await onHost.list(EndpointSlices, { namespace: "team" }))], POLL)
      .toEqual([]);
  });
});

describe.concurrent("a Node", () => {
  const spec = {
    taints: [{ key: "node.cloudprovider.kubernetes.io/uninitialized", value: "true", effect: "NoSchedule" }],
  };

  it("keeps its taint until it has an address that agrees with its kubelet's", async ({ expect }) => {
    const machine = await addMachine("new", {}, { spec });
    await expect.poll(readEvents("new"), POLL).toContain("Neither its machine nor its kubelet");
    await client.patch(
      Nodes,
      { name: "new" },
      {
        metadata: { annotations: { "alpha.kubernetes.io/provided-node-ip": "10.0.0.8" } },
        spec: { providerID: "nodeyard://claims/new" },
      },
    );
    await expect.poll(machine.taints, POLL).toEqual([]);
    const clash = await addMachine(
      "clash",
      { addresses: [ip("10.0.0.7")] },
      { spec, metadata: { annotations: { "alpha.kubernetes.io/provided-node-ip": "10.0.0.9" } } },
    );
    await expect.poll(readEvents("clash"), POLL).toContain("10.0.0.9, and its machine has 10.0.0.7");
    expect(await clash.taints()).toEqual(["uninitialized"]);
    await clash.set({ addresses: [ip("10.0.0.7"), ip("10.0.0.9"), ip("192.0.2.9", "ExternalIP")] });
    await expect.poll(clash.taints, POLL).toEqual([]);
    expect((await clash.read())?.status?.addresses).toEqual([ip("10.0.0.9"), ip("192.0.2.9", "ExternalIP")]);
  });

  it("is tainted while its machine is off, and deleted only when that is gone and it is silent", async ({ expect }) => {
    const [machine, live] = await Promise.all([addMachine("off", { power: "Off" }), addMachine("live", {})]);
    await addNode("foreign", [], { metadata: worker, spec: { ...spec, providerID: "nodeyard://others/foreign" } });
    await client.patch(Nodes, { name: "foreign" }, { status: { conditions: ready("Unknown") } }, STATUS);
    await onHost.delete(MachineClaims, live.metadata);
    await machine.setReady("Unknown");
    await expect.poll(machine.taints, POLL).toEqual(["shutdown"]);
    await machine.setReady("True");
    await expect.poll(machine.taints, POLL).toEqual([]);
    await machine.setReady("Unknown");
    await onHost.delete(MachineClaims, machine.metadata);
    await expect.poll(machine.read, POLL).toBeUndefined();
    expect([await live.taints(), (await client.get(Nodes, { name: "foreign" }))?.spec?.taints?.[0]]).toEqual([
      [],
      spec.taints[0],
    ]);
  });

  it("with a native ID is initialized under its VM's name on GCE, and under no other", async ({ expect }) => {
    const metadata = { namespace: "claims", name: "native", labels: { "nodeyard.dev/tenant": "team" } };
    const common = { providerRef: "p", typeRef: "small", tenant: "team", pool: "w", joinSecretRef: { name: "native" } };
    await onHost.create(MachineClaims, { metadata, spec: { ...common, nativeProviderID: true } });
    const names = ["vm-other", "vm-own"];
    for (const name of names) {
      const annotations = { "nodeyard.dev/provider-id": "nodeyard://claims/native" };
      await addNode(name, [], {
        metadata: { ...worker, annotations },
        spec: { ...spec, providerID: `gce://p/z/${name}` },
      });
    }
    const status = { providerID: "gce://p/z/vm-own", addresses: [ip("10.0.0.20")] };
    await onHost.patch(MachineClaims, metadata, { status }, STATUS);
    const isTainted = async (name: string) =>
      (await client.get(Nodes, { name }))?.spec?.taints?.some(({ key }) => key.endsWith("/uninitialized")) ?? false;
    await expect.poll(() => Promise.all(names.map(isTainted)), POLL).toEqual([true, false]);
  });

  it("gets a serving certificate only for its machine's own names", async ({ expect }) => {
    await addMachine("serves", { addresses: [ip("10.0.0.10"), ip("serves.example", "InternalDNS")] });
    const { privateKey } = await generateKeys();
    const submit = async (name: string, names: string[], commonName = "system:node:serves") => {
      const request = btoa(createSigningRequest(privateKey, { commonName, organization: "system:nodes", names }));
      const object = {
        apiVersion: "certificates.k8s.io/v1",
        kind: "CertificateSigningRequest",
        metadata: { name },
        spec: { request, signerName: "kubernetes.io/kubelet-serving", usages: ["server auth", "digital signature"] },
      };
      await tenant!.kubectl(
        ["create", "--validate=false", "--filename=-", "--as=system:node:serves", "--as-group=system:nodes"],
        JSON.stringify(object),
      );
    };
    await Promise.all([
      submit("own", ["serves", "serves.example", "10.0.0.10"]),
      submit("other-ip", ["serves", "10.0.0.1"]),
      submit("other-name", ["kubernetes", "10.0.0.10"]),
    ]);
    const approved = async () =>
      (await client.list(CertificateSigningRequests)).flatMap(({ metadata, status }) =>
        status?.conditions ? metadata.name : [],
      );
    await expect
      .poll(async () => [await readEvents("other-ip")(), await readEvents("other-name")()], POLL)
      .toEqual([expect.stringContaining("does not know 10.0.0.1 "), expect.stringContaining("DNS name")]);
    await expect.poll(approved, POLL).toEqual(["own"]);
  });
});

it.each(["k3s", "rke2"])("the values for rented servers on %s give a DaemonSet on the servers", async (name) => {
  const file = readFileSync(resolveInRepository("examples/rented-servers", `${name}.yaml`), "utf8");
  const rendered = await host!.helm(
    ["template", resolveInRepository("charts/cloud-controller"), "--set=image.registry=r", "--values=-"],
    file,
  );
  expect(rendered).toMatch(/kind: DaemonSet[^]*nodeSelector:\n +"node-role.kubernetes.io\/control-plane": "true"/);
});
