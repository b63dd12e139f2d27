// What the tenant's administrator may try. Each target is first shown to answer from where the host can reach it.
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { type ClusterHandle, until } from "@nodeyard/lab";
import { issueCertificate } from "../../packages/tenant-cluster/src/pki/certificates.ts";
import { findFailure, type Release, SLOW, type Step } from "./release.ts";
import { buildWebhook, callWebhook, formatList } from "./tunnel.ts";

export function addHostileSteps(step: Step, release: Release, getTenant: () => ClusterHandle): void {
  const { lab, node } = release.env;
  const getAddress = (service: string) =>
    release.hostKubectl("get", "service", service, "--output=jsonpath={.spec.clusterIP}");
  const readAuthority = async (name: string) => ({
    cert: await release.readSecret("demo-keys", `${name}.crt`),
    key: await release.readSecret("demo-keys", `${name}.key`),
  });

  step("the administrator cannot make the control plane call the host's network", async ({ expect }) => {
    const tenant = getTenant();
    const [etcd] = await release.listPods("etcdPods");
    const ip = etcd!.status!.podIP!;
    const read = `fetch("http://${ip}:2381/livez").then((reply) => reply.text()).then(console.log)`;
    expect(
      await release.hostKubectl("exec", "deployment/demo", "--container=sidecar", "--", "node", "-e", read),
    ).toMatch(/^ok/);

    const metadata = { name: "bait" };
    const objects = formatList(
      {
        apiVersion: "v1",
        kind: "Node",
        metadata,
        spec: { unschedulable: true },
        status: { addresses: [{ type: "InternalIP", address: ip }] },
      },
      {
        apiVersion: "v1",
        kind: "Service",
        metadata,
        spec: { type: "ExternalName", externalName: "demo-etcd-0.demo.svc.cluster.local" },
      },
      buildWebhook("address", { url: `https://${ip}:2379` }),
      buildWebhook("name", { service: { namespace: "default", name: "bait", port: 2379 } }),
    );
    await tenant.kubectl(["create", "--filename=-"], objects);
    // These are the errors of a machine, which has no route to the host's pods and not its DNS. A direct call would get further.
    const UNREACHABLE = /dial tcp .*(no route to host|network is unreachable|permission denied|i\/o timeout)/;
    expect(await findFailure(tenant.kubectl(["get", "--raw=/api/v1/nodes/http:bait:2381/proxy/livez"]))).toMatch(
      UNREACHABLE,
    );
    await expect.poll(() => callWebhook(tenant, "address")).toMatch(UNREACHABLE);
    await expect.poll(() => callWebhook(tenant, "name")).toMatch(/lookup demo-etcd-0\.demo\.svc\.cluster\.local/);
    await tenant.kubectl(["delete", "--ignore-not-found", "--filename=-"], objects);
  });

  step("a certificate of the tenant's CA opens neither etcd nor the front proxy", async ({ expect }) => {
    const call = async (ca: string, commonName: string, ...args: string[]) => {
      const { cert, key } = await issueCertificate(await readAuthority(ca), { commonName });
      const file = join(lab.directory, `${ca}-${commonName}.pem`);
      writeFileSync(file, cert + key);
      const flags = ["--silent", "--show-error", "--insecure", "--noproxy", "*", "--max-time", "20", "--cert", file];
      return lab.traffic.runOutside("curl", ...flags, ...args);
    };
    const etcd = `https://${await getAddress("demo-etcd-0")}:2379/version`;
    expect(await call("etcd-ca", "kube-apiserver-etcd-client", etcd)).toContain("etcdserver");
    expect(await findFailure(call("ca", "kube-apiserver-etcd-client", etcd))).toMatch(
      /unknown ca|certificate required|reset by peer/,
    );

    const asMaster = [
      "-H",
      "X-Remote-User: root",
      "-H",
      "X-Remote-Group: system:masters",
      `https://${await getAddress("demo")}/api/v1/secrets`,
    ];
    expect(await call("front-proxy-ca", "front-proxy-client", ...asMaster)).toContain('"SecretList"');
    expect(await call("ca", "front-proxy-client", ...asMaster)).toContain('User \\"front-proxy-client\\" cannot list');
  });

  step("the tenant holds no key, and the programs no token of the host", async ({ expect }) => {
    const tenant = getTenant();
    const everything = await tenant.kubectl([
      "get",
      "secrets,configmaps,daemonsets,deployments",
      "--all-namespaces",
      "--output=json",
    ]);
    const decoded = everything.replace(/[\w+/]{40,}/g, (text) => Buffer.from(text, "base64").toString());
    expect(decoded).toContain("BEGIN CERTIFICATE");
    expect(everything + decoded).not.toContain("PRIVATE KEY");
    for (const path of ["/logs/", "/debug/pprof/cmdline"])
      expect(await findFailure(tenant.kubectl(["get", `--raw=${path}`]))).toContain("NotFound");

    const [pod] = await release.listPods("controlPlanePods");
    const found: Record<string, string[]> = {};
    for (const { name, containerID } of [...pod!.status!.initContainerStatuses!, ...pod!.status!.containerStatuses!]) {
      const pid = `$(cat /run/containerd/io.containerd.runtime.v2.task/k8s.io/${containerID!.split("//")[1]}/init.pid)`;
      const search = `cd /proc/${pid}/root && find pki run var -name token -type f -o -name '*ca.key' 2>/dev/null; true`;
      found[name] = (await node.exec("sh", "-c", search))
        .split("\n")
        .flatMap((path) => path.split("/").at(-1) || [])
        .sort();
    }
    expect(found).toEqual({
      sidecar: ["ca.key", "token"],
      "kube-apiserver": [],
      "konnectivity-server": [],
      "kube-controller-manager": ["ca.key"],
      "kube-scheduler": [],
    });
  });

  step("the shim has only its own rights, and gets them back when they are deleted", async ({ expect }) => {
    const tenant = getTenant();
    const ask = (...what: string[]) =>
      findFailure(tenant.kubectl(["auth", "can-i", ...what, "--as=nodeyard:karpenter-shim"]));
    expect([await ask("list", "nodes"), await ask("list", "secrets")]).toEqual([
      undefined,
      expect.stringMatching(/\nno/),
    ]);
    const objects = ["clusterrolebinding/nodeyard:karpenter-shim", "clusterrolebinding/kubeadm:kubelet-bootstrap"];
    await tenant.kubectl(["delete", ...objects]);
    await until("the bindings", () => tenant.kubectl(["get", ...objects]), SLOW);
    await expect.poll(() => ask("list", "nodes")).toBeUndefined();
  });
}
