// The README's three commands, from zero nodes and back, and then an uninstall and a new install.

import { join } from "node:path";
import { fetchClusterId } from "@nodeyard/kube";
import { type ClusterHandle, resolveInRepository, type TenantClusterEnvironment, until } from "@nodeyard/lab";
import { Deployments, NodeClaims, Nodes, PersistentVolumeClaims, Pods } from "@nodeyard/types";
import { addHostileSteps } from "./hostile.ts";
import { buildDeployment, findFailure, isReady, Release, SLOW, type Step } from "./release.ts";
import { addTunnelSteps } from "./tunnel.ts";

export function addStorySteps(step: Step, env: TenantClusterEnvironment): void {
  const release = new Release(env, "demo");
  const files = [resolveInRepository("examples/tenant-cluster/vcluster.yaml")];
  const install = (values?: object) => release.install({ files, values });
  let tenant: ClusterHandle;
  const waitForPod = (app: string) =>
    until(
      `the pod of ${app}`,
      async () => (await tenant.client.list(Pods, { labelSelector: `app=${app}` })).find(isReady),
      SLOW,
    );

  step("helm install and nodeyard connect give a cluster that is healthy with no node", async ({ expect }) => {
    await install();
    await release.nodeyard("connect", "demo");
    expect(await release.kubectl("config", "current-context")).toBe("demo\n");
    expect(await release.kubectl("auth", "can-i", "*", "*")).toBe("yes\n");
    const { users } = JSON.parse(await release.kubectl("config", "view", "--raw", "--minify", "--output=json"));
    expect(Object.keys(users[0].user).filter((key) => key !== "extensions")).toEqual(["token"]);
    const { exp, iat } = JSON.parse(atob(users[0].user.token.split(".")[1].replaceAll("-", "+").replaceAll("_", "/")));
    expect(exp - iat).toBe(8 * 3600);

    tenant = await env.connect("demo");
    await until(
      "the pool",
      async () => (await release.nodeyard("status", "-n", "demo")).match(/workers.*Available/),
      SLOW,
    );
    expect(await release.describe()).toMatchObject({
      name: "demo",
      phase: "Available",
      version: "v1.34.3",
      problems: [],
    });
    expect([await tenant.client.list(Pods), await tenant.client.list(NodeClaims)]).toEqual([[], []]);
  });

  step("a pod brings a machine, resolves a name, and reaches a Service on another", async ({ expect }) => {
    await release.kubectl("create", "deployment", "web", "--image=nginx");
    await release.kubectl("expose", "deployment", "web", "--port=80");
    await tenant.kubectl(["create", "--filename=-"], JSON.stringify(buildDeployment("client")));
    const [web, client] = await Promise.all([waitForPod("web"), waitForPod("client")]);
    expect(web.spec!.nodeName).not.toBe(client.spec!.nodeName);

    const run = (...command: string[]) =>
      release.kubectl("exec", client.metadata.name, "--", "timeout", "5", ...command);
    expect(await until("the page", () => run("wget", "-qO-", "http://web/hostname"), SLOW)).toBe(web.metadata.name);
    // CoreDNS has read that Service through the Service kubernetes.
    expect(await run("nslookup", "-type=a", "kubernetes.default.svc.cluster.local")).toContain("Address: 10.96.0.1");
    expect(await until("the log", () => release.kubectl("logs", web.metadata.name))).toContain("GET /hostname");
  });

  addTunnelSteps(step, release, () => tenant);
  addHostileSteps(step, release, () => tenant);

  step("explain finds a pod of the tenant without a flag", async ({ expect }) => {
    await release.kubectl("run", "huge", "--image=nginx", '--overrides={"spec":{"nodeSelector":{"disk":"tape"}}}');
    const explain = () => release.nodeyard("explain", "huge", `--kubeconfig=${env.host.kubeconfig}`);
    await expect.poll(explain).toMatch(/disk.*tape/);
    await release.kubectl("delete", "pod", "huge");
  });

  step("a PersistentVolumeClaim works, and keeps its node only while it exists", async ({ expect }) => {
    const spec = { accessModes: ["ReadWriteOnce"], resources: { requests: { storage: "1Gi" } } };
    await tenant.client.create(PersistentVolumeClaims, { metadata: { namespace: "default", name: "data" }, spec });
    const command = ["sh", "-ec", "echo kept >/data/file; cat /data/file"];
    const pod = await tenant.client.create(Pods, {
      metadata: { namespace: "default", name: "writer" },
      spec: {
        restartPolicy: "Never",
        securityContext: { runAsUser: 1000 },
        containers: [
          { name: "writer", image: "busybox:1.37", command, volumeMounts: [{ name: "data", mountPath: "/data" }] },
        ],
        volumes: [{ name: "data", persistentVolumeClaim: { claimName: "data" } }],
      },
    });
    expect(await until("the file", () => tenant.kubectl(["logs", "writer"]), SLOW)).toBe("kept\n");
    const name = (await tenant.client.get(Pods, pod.metadata))!.spec!.nodeName!;
    const readMark = async () =>
      (await tenant.client.get(Nodes, { name }))!.metadata.annotations?.["karpenter.sh/do-not-disrupt"];
    await expect.poll(readMark).toBe("true");

    await tenant.kubectl(["delete", "pod/writer", "pvc/data"]);
    await until("the volume to go", async () => !(await tenant.kubectl(["get", "pv", "--output=name"])), SLOW);
    expect(await env.machines.get(name).exec("ls", "/opt/local-path-provisioner")).toBe("");
    await expect.poll(readMark).toBeUndefined();
  });

  step("an uninstall is refused while there are machines, and those go with their pods", async ({ expect }) => {
    await findFailure(release.helm("uninstall"));
    expect(await release.hostKubectl("logs", "job/karpenter-shim-demo-uninstall")).toContain("still has machines");
    expect(await release.listMachines()).toHaveLength(2);
    expect(await tenant.client.list(Deployments, { namespace: "default" })).toHaveLength(2);

    await release.kubectl("delete", "deployment", "web", "client");
    const count = async () =>
      (await Promise.all([release.listMachines(), tenant.client.list(Nodes), tenant.client.list(NodeClaims)])).flat()
        .length;
    await until("the machines to go", async () => (await count()) === 0, SLOW);
    expect(await release.describe()).toMatchObject({ phase: "Available", problems: [] });
  });

  const file = join(env.lab.directory, "demo.backup.gz");
  let clusterId: string;

  step("a new install on the old volume gets its cluster back", async ({ expect }) => {
    clusterId = await fetchClusterId(tenant.client);
    await release.nodeyard("backup", "demo", file);
    await release.kubectl("create", "configmap", "after-backup");
    await release.uninstall();
    const kept = await release.hostKubectl("get", "pods,pvc,secrets,services", "--output=name", "--selector=!job-name");
    expect(kept.trim().split("\n")).toEqual([
      "persistentvolumeclaim/backups-demo-etcd-0",
      "persistentvolumeclaim/data-demo-etcd-0",
      "secret/demo-keys",
    ]);
    await install();
    await release.nodeyard("connect", "demo");
    expect(await release.kubectl("get", "configmap", "after-backup", "--output=name")).toBe("configmap/after-backup\n");
  });

  step("with the keys lost it refuses, and a restore brings keys and data back together", async ({ expect }) => {
    const ca = await release.readSecret("demo-keys", "ca.crt");
    await release.uninstall("--no-hooks");
    await release.hostKubectl("delete", "secret", "demo-keys");
    await install();
    await release.waitForRefusal(/keys are lost/);
    expect(await release.describe()).toMatchObject({
      phase: "Pending",
      message: expect.stringContaining("keys are lost"),
    });
    expect(await findFailure(release.hostKubectl("get", "secret", "demo-keys"))).toContain("NotFound");

    await release.nodeyard("restore", "demo", file, "--yes");
    tenant = await env.connect("demo");
    expect([await fetchClusterId(tenant.client), await release.readSecret("demo-keys", "ca.crt")]).toEqual([
      clusterId,
      ca,
    ]);
    expect(await findFailure(tenant.kubectl(["get", "configmap", "after-backup"]))).toContain("NotFound");
  });

  step("with all of it lost, a restore into a new install gets machines through a node port", async ({ expect }) => {
    await release.uninstall("--no-hooks");
    await release.hostKubectl("delete", "pvc,secret", "--selector=nodeyard.dev/tenant-cluster=demo");
    await install({ controlPlane: { service: { spec: { type: "NodePort" } } } });
    expect(await fetchClusterId((await env.connect("demo")).client)).not.toBe(clusterId);

    await release.nodeyard("restore", "demo", file, "--yes");
    tenant = await env.connect("demo");
    expect(await fetchClusterId(tenant.client)).toBe(clusterId);
    const marked = (await env.host.client.list(Pods, { namespace: "demo" })).filter(
      ({ metadata }) => metadata.annotations?.["nodeyard.dev/restore-id"],
    );
    expect(marked.map(({ metadata }) => metadata.name)).toContainEqual(expect.stringMatching(/^karpenter-shim-demo-/));

    await tenant.kubectl(["create", "deployment", "web", "--image=nginx"]);
    const { metadata, spec } = await waitForPod("web");
    expect(spec!.nodeName).toBe((await release.listMachines()).join());
    expect((await release.describe()).endpoint).toMatch(`${env.node.address}:3`);
    expect(await until("exec", () => tenant.kubectl(["exec", metadata.name, "--", "hostname"]), SLOW)).toBe(
      `${metadata.name}\n`,
    );
  });
}
