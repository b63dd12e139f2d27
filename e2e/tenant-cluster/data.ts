// Three etcd members and two control planes behind a node port, with no machines.
import { X509Certificate } from "node:crypto";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fetchClusterId, repeat } from "@nodeyard/kube";
import { type ClusterHandle, HOST_RANGES, type TenantClusterEnvironment, until } from "@nodeyard/lab";
import { ConfigMaps, formatTimestamp, getErrorMessage, Leases, Nodes, type Pod, Secrets } from "@nodeyard/types";
import { DAY_MS, issueCertificate } from "../../packages/tenant-cluster/src/pki/certificates.ts";
import { findFailure, Release, SLOW, type Step } from "./release.ts";

const QUOTA = 24 * 1024 ** 2;

const values = {
  replicas: 0,
  networking: { podCIDR: HOST_RANGES.podCIDR },
  backups: { schedule: "* * * * *", keep: 2 },
  controlPlane: {
    service: { spec: { type: "NodePort" }, httpsNodePort: 30_443 },
    statefulSet: { highAvailability: { replicas: 2 } },
    backingStore: {
      etcd: {
        deploy: { statefulSet: { highAvailability: { replicas: 3 }, extraArgs: [`--quota-backend-bytes=${QUOTA}`] } },
      },
    },
  },
};

const countDaysLeft = (pem: string) => Math.round((Date.parse(new X509Certificate(pem).validTo) - Date.now()) / DAY_MS);

export function addDataSteps(step: Step, env: TenantClusterEnvironment): void {
  const release = new Release(env, "data");
  let tenant: ClusterHandle;
  const fullBackup = join(env.lab.directory, "full.backup.gz");
  const toRef = (name: string) => ({ namespace: "default", name });
  const write = (name: string, text = name) =>
    tenant.client.apply(ConfigMaps, { metadata: toRef(name), data: { text } });
  const read = async (name: string) => (await tenant.client.get(ConfigMaps, toRef(name)))?.data?.text;
  const runInSidecar = (pod: string, script: string) =>
    release.hostKubectl("exec", pod, "--container=sidecar", "--", "node", "-e", script);
  const issueOld = async (ca: string, spec: { commonName: string; names?: string[] }, daysLeft: number) => {
    const [cert, key] = await Promise.all(
      ["crt", "key"].map((part) => release.readSecret("data-keys", `${ca}.${part}`)),
    );
    return issueCertificate(
      { cert: cert!, key: key! },
      { ...spec, isAlsoClient: true },
      Date.now() - (365 - daysLeft) * DAY_MS,
    );
  };

  step("a node port is the endpoint, and a range that clashes with the host's is reported", async ({ expect }) => {
    await release.install({ values });
    tenant = await env.connect("data");
    await Promise.all([release.waitForPods("etcdPods", 3), release.waitForPods("controlPlanePods", 2)]);
    await release.nodeyard("connect", "data");
    expect(await release.kubectl("config", "view", "--minify")).toContain(`server: https://${env.node.address}:30443`);
    expect(await release.describe()).toMatchObject({ phase: "Available", etcdMembersReady: 3 });
    expect(await release.nodeyard("status", "-n", "data")).toContain(
      `networking.podCIDR ${HOST_RANGES.podCIDR} overlaps`,
    );
  });

  step("a member that is killed and loses its volume joins again, and no write is lost", async ({ expect }) => {
    await write("before");
    await release.hostKubectl("delete", "pvc", "data-data-etcd-0", "--wait=false");
    const old = (await release.listPods("etcdPods")).find(({ metadata }) => metadata.name === "data-etcd-0")!;
    await release.hostKubectl("delete", "pod", "data-etcd-0", "--force", "--grace-period=0");
    await until("a write without it", () => write("during"));
    await release.waitForPods("etcdPods", 3, ({ metadata }) => metadata.uid !== old.metadata.uid);
    expect(await release.hostKubectl("logs", "data-etcd-1", "--container=etcd")).toContain('"msg":"removed member"');

    // Without a second one, the quorum needs the new member.
    await release.hostKubectl("scale", "statefulset", "data-etcd", "--replicas=2");
    await release.waitForPods("etcdPods", 2);
    await until("a write through the new member", () => write("after"));
    expect(await Promise.all(["before", "during", "after"].map(read))).toEqual(["before", "during", "after"]);
    await release.hostKubectl("scale", "statefulset", "data-etcd", "--replicas=3");
    await release.waitForPods("etcdPods", 3);
  });

  step("certificates near their end are renewed with no restart and no failed request", async ({ expect }) => {
    const [{ metadata }] = (await release.waitForPods("controlPlanePods", 2)) as [Pod];
    const listContainers = async () =>
      [...(await release.listPods("etcdPods")), ...(await release.listPods("controlPlanePods"))]
        .flatMap(({ status }) => status!.containerStatuses!)
        .flatMap(({ name, containerID }) => (["etcd", "kube-apiserver"].includes(name) ? containerID! : []));
    const before = await listContainers();
    const [stop, failures] = [new AbortController(), [] as string[]];
    const reading = repeat(stop.signal, 100, () =>
      read("before").catch((error) => failures.push(getErrorMessage(error))),
    );

    const ageFile = async (pod: string, file: string, ca: string, port: number) => {
      const path = `/run/nodeyard/${file}`;
      const present = new X509Certificate(await runInSidecar(pod, `console.log(fs.readFileSync("${path}", "utf8"))`));
      const names = present.subjectAltName!.split(", ").map((name) => name.replace(/^[^:]+:/, ""));
      const { cert, key } = await issueOld(ca, { commonName: "old", names }, 30);
      await runInSidecar(
        pod,
        `fs.writeFileSync("${path}.old", ${JSON.stringify(cert + key)}); fs.renameSync("${path}.old", "${path}")`,
      );
      const readServed = `const pem = fs.readFileSync("${path}"), socket = tls.connect({ port: ${port}, cert: pem, key: pem, rejectUnauthorized: false },
        () => { console.log(socket.getPeerX509Certificate().toString()); process.exit(); })`;
      const isRenewed = async () => {
        const served = await runInSidecar(pod, readServed);
        return new X509Certificate(served).serialNumber !== present.serialNumber && countDaysLeft(served) === 365;
      };
      await until(`${file} to be served anew`, isRenewed, SLOW);
    };
    await Promise.all([
      ageFile(metadata.name, "kube-apiserver/server.pem", "ca", 8443),
      ageFile("data-etcd-1", "etcd/member.pem", "etcd-ca", 2379),
    ]);
    stop.abort();
    await reading;
    expect([failures, await listContainers()]).toEqual([[], before]);
  });

  step("a sidecar restarts without its programs, and keys that are deleted are put back", async ({ expect }) => {
    const [{ metadata, status }] = (await release.listPods("etcdPods")) as [Pod];
    await findFailure(runInSidecar(metadata.name, "process.kill(1)"));
    const hasRestarted = (pod: Pod) =>
      pod.metadata.uid !== metadata.uid || pod.status!.initContainerStatuses![0]!.restartCount > 0;
    const [after] = await release.waitForPods("etcdPods", 3, hasRestarted);
    expect(after!.status!.containerStatuses![0]!.containerID).toBe(status!.containerStatuses![0]!.containerID);

    const key = await release.readSecret("data-keys", "ca.key");
    await release.hostKubectl("delete", "secret", "data-keys", "--wait=false");
    expect(await until("the keys", () => release.readSecret("data-keys", "ca.key"))).toBe(key);
  });

  step("etcd that has reached its quota is defragmented, and takes writes again", async ({ expect }) => {
    const text = "x".repeat(900_000);
    let count = 0;
    const isFull = async () =>
      (await findFailure(write("large", `${count++}${text}`)))?.includes("database space exceeded");
    // Nobody defragments while another holds the Lease.
    const lease = { namespace: "data", name: "data-defragment" };
    const spec = { holderIdentity: "test", leaseDurationSeconds: 600 };
    await env.host.client.apply(Leases, { metadata: lease, spec });
    await until("the quota", isFull, SLOW);
    await release.nodeyard("backup", "data", fullBackup);
    await env.host.client.patch(Leases, lease, { spec: { holderIdentity: "" } });
    await until("a write", () => write("small"), SLOW);
    expect([await read("small"), (await read("large"))!.length > text.length]).toEqual(["small", true]);
    const logs = await release.hostKubectl(
      "logs",
      "--selector=app.kubernetes.io/name=tenant-etcd",
      "--container=sidecar",
      "--tail=-1",
    );
    expect(logs).toContain('"msg":"defragmented"');
  });

  step("a control plane that was down past the end of its kubeconfigs renews them", async ({ expect }) => {
    await release.hostKubectl("scale", "deployment", "data", "--replicas=0");
    await release.waitForPods("controlPlanePods", 0);
    const { cert, key } = await issueOld("ca", { commonName: "old" }, -10);
    const stringData = { "client-certificate": cert, "client-key": key, config: "expired" };
    await env.host.client.patch(Secrets, { namespace: "data", name: "vc-data" }, { stringData });
    await release.hostKubectl("scale", "deployment", "data", "--replicas=1");
    await until("the kubeconfig", async () => (await release.readSecret("vc-data", "config")) !== "expired", SLOW);
    expect(countDaysLeft(await release.readSecret("vc-data", "client-certificate"))).toBe(365);
    tenant = await env.connect("data");
    expect(await read("before")).toBe("before");
  });

  step("a node that has long been Ready and has not reached the tunnel is reported", async ({ expect }) => {
    const metadata = { name: "unconnected" };
    await tenant.client.create(Nodes, { metadata });
    const lastTransitionTime = formatTimestamp(new Date(Date.now() - DAY_MS));
    // As a kubelet would, whose machine cannot reach the tunnel's port.
    const reportAndRead = async () => {
      const ready = {
        type: "Ready",
        status: "True" as const,
        lastTransitionTime,
        lastHeartbeatTime: formatTimestamp(new Date()),
      };
      await tenant.client.patch(Nodes, metadata, { status: { conditions: [ready] } }, { subresource: "status" });
      return (await env.getStatus("data")).cluster?.problems.some(({ reason }) => reason === "NoTunnel");
    };
    await until("the report", reportAndRead, SLOW);
    expect(await release.nodeyard("status", "-n", "data")).toContain(`Let machines reach ${env.node.address}:3`);
    await tenant.client.delete(Nodes, metadata);
  });

  step("a damaged backup changes nothing, and a scheduled one is restored on all members", async ({ expect }) => {
    const file = join(env.lab.directory, "data.backup.gz");
    const findBackup = async () =>
      (await release.nodeyard("backup", "data", "--list"))
        .match(/\S+-scheduled\.backup/g)
        ?.sort()
        .at(-1);
    const name = await until("a scheduled backup", findBackup, SLOW);
    await release.nodeyard("backup", "data", file, `--from=${name}`);
    const { metadata } = await write("newer");

    writeFileSync(`${file}.cut`, readFileSync(file).subarray(0, -1000));
    expect(await findFailure(release.nodeyard("restore", "data", `${file}.cut`, "--yes"))).toMatch(/cut short|damaged/);
    expect(await read("newer")).toBe("newer");

    // The command gives up at once, so nothing may depend on its waiting.
    const record = { namespace: "data", name: "cloud-controller-data-tenant" };
    await env.host.client.apply(ConfigMaps, { metadata: record, data: { cluster: "another" } });
    const clusterId = await fetchClusterId(tenant.client);
    const oldPods = [...(await release.waitForPods("etcdPods", 3)), ...(await release.listPods("controlPlanePods"))];
    const isNew = (pod: Pod) => oldPods.every((old) => old.metadata.uid !== pod.metadata.uid);
    const failure = await findFailure(release.nodeyard("restore", "data", file, "--yes", "--timeout=0s"));
    expect(failure).toContain("The restore goes on by itself");
    expect((await env.host.client.get(ConfigMaps, record))?.data?.cluster).toBe(clusterId);
    await release.waitForPods("etcdPods", 3, isNew);
    await release.waitForPods("controlPlanePods", 1, isNew);
    await until("the API server", () => read("before"));
    expect(await read("newer")).toBeUndefined();
    // The backup can be from when etcd was full.
    const restored = await until("a write", () => write("restored"), SLOW);
    const rise = BigInt(restored.metadata.resourceVersion!) - BigInt(metadata.resourceVersion!);
    expect(rise).toBeGreaterThan(1e9);
    expect(await release.nodeyard("backup", "data", "--list")).toContain("-before-restore.backup");
  });

  step("a backup of a full etcd takes writes as soon as it is restored", async ({ expect }) => {
    await release.nodeyard("restore", "data", fullBackup, "--yes");
    await until("the API server", () => read("before"));
    await write("writable");
    expect([await read("writable"), await read("restored")]).toEqual(["writable", undefined]);
    await release.helm("uninstall", "--no-hooks");
  });
}
