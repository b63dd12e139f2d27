// The commands for hosted clusters, with real API servers and hand-made status objects. e2e/tenant-cluster has the chart.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { chmodSync, lstatSync, readdirSync, readFileSync, statSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { BUSYBOX_IMAGE, findBundle } from "@nodeyard/lab";
import {
  ADMIN_ACCOUNT,
  ConfigMaps,
  getTenantClusterNames,
  type Labels,
  type Pod,
  Pods,
  Secrets,
  TENANT_CLUSTER_LABEL,
} from "@nodeyard/types";
import { expect, it, onTestFinished } from "vitest";
import { parse } from "yaml";
import { createFolder, nodeyard, nodeyardJson } from "../support/cli.ts";
import { labForFile } from "../support/lab.ts";

const lab = await labForFile();
const [host, tenant] = await Promise.all([
  lab.addCluster("host", { kind: "api-only" }),
  lab.addCluster("tenant", { kind: "api-only" }),
]);
const onHost = `--kubeconfig=${host.kubeconfig}`;
const endpoint = `127.0.0.1:${tenant.port}`;
const JOINABLE = { version: "v1.34.3", endpoint, restoreId: 0, isJoinable: true, problems: [] };
const READY = { phase: "Running", conditions: [{ type: "Ready", status: "True" }] };
const containers = [{ name: "app", image: BUSYBOX_IMAGE }];

/** What Helm and the host's controllers would make. The result plays the kubelet and the sidecars. */
async function install(namespace: string, name: string) {
  const names = getTenantClusterNames(name);
  const status = { namespace, name: names.status, labels: { [TENANT_CLUSTER_LABEL]: name } };
  const secret = { namespace, name: names.adminKubeconfig };
  const createPod = (suffix: string, labels: Labels) =>
    host.client.create(Pods, { metadata: { namespace, name: `${name}-${suffix}`, labels }, spec: { containers } });
  await host.addNamespace(namespace);
  const spec = JSON.stringify({ version: "v1.34.3", etcdMembers: 1, claimNamespace: "machines" });
  await Promise.all([
    host.client.create(ConfigMaps, { metadata: status, data: { spec } }),
    host.client.create(Secrets, { metadata: secret }),
    createPod("etcd-0", names.etcdPods),
    createPod("a", names.controlPlanePods),
  ]);
  const report = (key: string, value: object) =>
    host.client.patch(ConfigMaps, status, { data: { [key]: JSON.stringify(value) } });
  const setPod = (suffix: string, podStatus: Pod["status"]) =>
    host.client.patch(Pods, { namespace, name: `${name}-${suffix}` }, { status: podStatus }, { subresource: "status" });
  const start = async () => {
    const config = btoa(await tenant.kubectl(["config", "view", "--raw", "--flatten"]));
    await Promise.all([report("cluster", JOINABLE), host.client.patch(Secrets, secret, { data: { config } })]);
    await Promise.all([setPod("etcd-0", READY), setPod("a", READY)]);
  };
  return { report, setPod, start };
}

function startCommand(...args: string[]) {
  const child = spawn(process.execPath, [findBundle("cli"), ...args]);
  onTestFinished(() => void child.kill());
  const output = { out: "", err: "", exit: once(child, "close") };
  child.stdout.on("data", (text) => (output.out += text));
  child.stderr.on("data", (text) => (output.err += text));
  return output;
}

const copyHostKubeconfig = async () =>
  join(createFolder({ config: `# mine\n${await host.kubectl(["config", "view", "--raw", "--flatten"])}` }), "config");
const demo = await install("demo", "demo");

it("connect says what it waits for, and then adds a context with a token and no key", async () => {
  const path = await copyHostKubeconfig();
  const link = `${path}-link`;
  symlinkSync(path, link);
  chmodSync(path, 0o640);
  const message = "pod has unbound immediate PersistentVolumeClaims";
  await demo.setPod("etcd-0", { conditions: [{ type: "PodScheduled", status: "False", message }] });
  await demo.report("pod.gone", { waitingFor: "stale" });
  await demo.report("pod.demo-a", { waitingFor: "etcd\u001b[2J" });
  const command = startCommand("connect", "demo", "--duration=1h", `--kubeconfig=${link}`);
  await expect.poll(() => command.err).toMatch(/demo-etcd-0: .*default StorageClass.*\n {2}demo-a: etcd\?\[2J\n$/);

  await demo.start();
  await expect.poll(() => command.err).toContain('"nodeyard-admin" not found');
  await tenant.kubectl(["create", "serviceaccount", ADMIN_ACCOUNT.name, "--namespace=kube-system"]);
  await expect.poll(() => command.err).toContain("403");
  const account = `--serviceaccount=kube-system:${ADMIN_ACCOUNT.name}`;
  await tenant.kubectl(["create", "clusterrolebinding", "admin", "--clusterrole=cluster-admin", account]);
  expect(await command.exit).toEqual([0, null]);
  expect(command.err).toContain("To switch back: kubectl config use-context host");

  expect(await host.kubectl([`--kubeconfig=${link}`, "auth", "whoami"])).toContain(ADMIN_ACCOUNT.name);
  const text = readFileSync(path, "utf8");
  const { user } = parse(text).users[1];
  const { exp, iat } = JSON.parse(Buffer.from(user.token.split(".")[1], "base64url").toString());
  expect([Object.keys(user), exp - iat]).toEqual([["token", "extensions"], 3600]);
  expect([text.startsWith("# mine\n"), statSync(path).mode & 0o777, lstatSync(link).isSymbolicLink()]).toEqual([
    true,
    0o640,
    true,
  ]);
  expect(readdirSync(join(path, ".."))).toEqual(["config", "config-link"]);
});

it("connect --print changes no file", async () => {
  const path = await copyHostKubeconfig();
  const before = readFileSync(path, "utf8");
  const { out } = await nodeyard(["connect", "demo", "--print", `--kubeconfig=${path}`]);
  const printed = join(createFolder({ config: out }), "config");
  expect(await host.kubectl([`--kubeconfig=${printed}`, "auth", "whoami"])).toContain(ADMIN_ACCOUNT.name);
  expect(readFileSync(path, "utf8")).toBe(before);
});

it("explain finds the pod's cluster by a flag, by the current context, or by looking", async () => {
  await tenant.addNamespace("shop");
  const spec = { containers, schedulingGates: [{ name: "quota" }] };
  await tenant.client.create(Pods, { metadata: { namespace: "shop", name: "web" }, spec });
  const connected = `--kubeconfig=${await copyHostKubeconfig()}`;
  await nodeyard(["connect", "demo", connected]);
  // kubectl writes the whole file anew, and connect keeps what it has set.
  await host.kubectl([connected, "config", "set-context", "--current", "--namespace=shop"]);
  await nodeyard(["connect", "demo", connected]);
  for (const flags of [["-n", "shop", "--tenant=demo", onHost], [connected], ["-n", "shop", onHost]])
    expect(await nodeyardJson(["explain", "web", ...flags])).toMatchObject({ pod: "shop/web", reason: "Gated" });
  expect(await nodeyard(["explain", "absent", onHost])).toMatchObject({
    code: 2,
    err: expect.stringMatching(/^There is no pod absent/),
  });
  expect((await nodeyardJson(["status", connected])).clusters).toMatchObject([{ name: "demo", phase: "Available" }]);
});

it("tells clusters of one name apart", async () => {
  await (await install("other", "demo")).start();
  const flag = `--kubeconfig=${await copyHostKubeconfig()}`;
  const readStderr = async (...args: string[]) => (await nodeyard([...args, flag])).err;
  expect(await readStderr("connect", "demo")).toContain("in the namespaces demo, other. Pass --namespace");
  expect(await readStderr("connect", "dome")).toContain(
    "no cluster dome in any namespace. It has demo/demo, other/demo",
  );
  expect(await readStderr("explain", "shop/web")).toContain("each have a pod shop/web");
  expect(await readStderr("connect", "demo", "-n", "demo")).toContain('context is now "tenant"');
  expect(await readStderr("connect", "demo", "-n", "other")).toContain('context is now "tenant.other"');
  expect(await readStderr("connect", "demo")).toContain('context is now "tenant.other"');
});

it("works with the permissions of one namespace, and names a missing one", async () => {
  await host.kubectl(["create", "role", "team", "-n", "demo", "--verb=get,list", "--resource=configmaps,pods,secrets"]);
  await host.kubectl(["create", "rolebinding", "team", "-n", "demo", "--role=team", "--user=team"]);
  const connect = (name: string) => nodeyard(["connect", name, "--print", "--as=team", onHost]);
  expect(await connect("demo")).toMatchObject({ code: 0, out: expect.stringContaining(endpoint) });
  expect((await connect("dome")).err).toContain("in the namespace default or dome, and you may not list all");

  // The host answers there, but not with a certificate of this cluster's CA.
  await demo.report("cluster", { ...JOINABLE, endpoint: `127.0.0.1:${host.port}` });
  onTestFinished(async () => void (await demo.report("cluster", JOINABLE)));
  expect(await connect("demo")).toMatchObject({ code: 1, out: "", err: expect.stringContaining("pods/portforward") });
});

it("status follows a cluster, also for a user who may not list its pods", async () => {
  const rules = [
    { apiGroups: [""], resources: ["configmaps"], verbs: ["list", "watch"] },
    { apiGroups: ["nodeyard.dev"], resources: ["*"], verbs: ["list", "watch"] },
  ];
  const role = { apiVersion: "rbac.authorization.k8s.io/v1", kind: "ClusterRole", metadata: { name: "viewer" }, rules };
  await host.kubectl(["create", "--filename=-"], JSON.stringify(role));
  await host.kubectl(["create", "clusterrolebinding", "viewer", "--clusterrole=viewer", "--user=team"]);
  const [admin, viewer] = [startCommand("status", "-w", onHost), startCommand("status", "-w", "--as=team", onHost)];
  await expect.poll(() => admin.out).toMatch(/\nother +demo +Available +v1.34.3 +127.0.0.1:\d+ +1\/1/);
  await expect.poll(() => viewer.out).toMatch(/\ndemo +demo +Available.*\nother +demo +Unknown.*may not list/);
  await host.client.delete(Pods, { namespace: "demo", name: "demo-a" });
  for (const command of [admin, viewer])
    await expect.poll(() => command.out).toMatch(/\ndemo +demo +Pending.*has no pod/);
  expect(viewer.err).toBe("");
});

it("says why it cannot connect, back up or restore, and changes nothing", async () => {
  const stuck = await install("stuck", "stuck");
  await stuck.report("pod.stuck-etcd-0", { waitingFor: "The keys are lost." });
  const cwd = createFolder({ "old.gz": "backup" });
  const lines = [
    "connect stuck --print --timeout=0s",
    "backup stuck new.gz",
    "backup stuck --list",
    "restore stuck old.gz",
    "restore stuck old.gz --yes --timeout=0s",
  ];
  expect(await Promise.all(lines.map((line) => nodeyard([...line.split(" "), onHost], { cwd })))).toEqual(
    [
      [1, /Timed out waiting for the cluster stuck\/stuck:\n.*The keys are lost/],
      [1, /No etcd member of stuck\/stuck is Ready.*\n.*The keys are lost/],
      [1, /No etcd pod of stuck\/stuck runs its sidecar/],
      [2, /Pass --yes/],
      [1, /stuck-etcd-0: Its sidecar is not running[^]*Nothing was restored/],
    ].map(([code, err]) => ({ code, out: "", err: expect.stringMatching(err as RegExp) })),
  );
  expect(readdirSync(cwd)).toEqual(["old.gz"]);
});
