import { Client, fromKubeconfigText, pause } from "@nodeyard/kube";
import { Lab, resolveInRepository, TenantClusterEnvironment, until } from "@nodeyard/lab";
import { ConfigMaps, type Pod, Pods, Secrets, Services } from "@nodeyard/types";
import { median, medianRatio } from "./measure.ts";
import type { Figure } from "./runner.ts";

const ROUNDS = 5;
/** Long enough for the sidecar to apply everything four times. */
const IDLE_MS = 125_000;
const PATIENCE = { timeoutMs: 180_000 };
const CLUSTER_INFO = { namespace: "kube-public", name: "cluster-info" };

/** The time to a joinable cluster, against the same pods without their sidecars, and an idle tenant's memory. */
export async function tenantCluster(): Promise<Figure[]> {
  const lab = await Lab.start("real");
  try {
    const env = await TenantClusterEnvironment.start(lab);
    // This also pulls the images.
    const memory = await measureMemory(env);
    const [ours, bare]: [number[], number[]] = [[], []];
    for (let round = 0; round < ROUNDS; round++) {
      ours.push(await timeChart(env, `round-${round}`));
      bare.push(await timeBarePods(env, `round-${round}`));
    }
    const processes = await measureSeconds(() => lab.addCluster("processes", { hasOwnEtcd: true }));
    return [
      {
        name: "tenant-cluster: time to a joinable cluster, over that of the bare programs as pods",
        value: medianRatio(ours, bare),
        atMost: 1.25,
      },
      { name: "tenant-cluster: seconds from the pods' start to a joinable cluster", value: median(ours) },
      { name: "tenant-cluster: seconds for the bare programs as pods", value: median(bare) },
      { name: "tenant-cluster: seconds for the lab's control plane as processes", value: processes },
      ...memory,
    ];
  } finally {
    await lab.close();
  }
}

async function measureSeconds(work: () => Promise<unknown>): Promise<number> {
  const started = performance.now();
  await work();
  return (performance.now() - started) / 1000;
}

/** The last that a join waits for: the controller manager signs cluster-info with a new token. */
async function waitForSignature(tenant: Client): Promise<void> {
  const stringData = { "token-id": "abcdef", "token-secret": "0123456789abcdef", "usage-bootstrap-signing": "true" };
  const metadata = { namespace: "kube-system", name: "bootstrap-token-abcdef" };
  await until("a token", () => tenant.ensure(Secrets, { metadata, type: "bootstrap.kubernetes.io/token", stringData }));
  await until(
    "its signature",
    async () => (await tenant.get(ConfigMaps, CLUSTER_INFO))?.data?.["jws-kubeconfig-abcdef"],
  );
}

/** The node is cordoned until the volumes are bound, so that both pods start together, and the host's storage is not timed. */
async function timeChart(env: TenantClusterEnvironment, name: string): Promise<number> {
  const { host, node } = env;
  await host.kubectl(["cordon", node.name]);
  await env.install(name, { values: { replicas: 0 }, flags: ["--no-hooks"] });
  const listPods = (): Promise<Pod[]> => host.client.list(Pods, { namespace: name });
  await until("the pods", async () => (await listPods()).length === 2);
  await host.kubectl(["wait", "pvc", "--all", "--for=jsonpath={.status.phase}=Bound", `--namespace=${name}`]);
  await host.kubectl(["uncordon", node.name]);
  await until("the first pod's start", async () => (await listPods()).some(({ spec }) => spec?.nodeName));
  return measureSeconds(async () => waitForSignature((await env.connect(name)).client));
}

/** The release's own pods, with an empty volume and no sidecar. Their files are made beforehand. */
async function timeBarePods({ lab, host, node }: TenantClusterEnvironment, namespace: string): Promise<number> {
  const pods = await host.client.list(Pods, { namespace });
  const folder = `/var/lib/${namespace}`;
  for (const { metadata } of pods) {
    const files = `/var/lib/kubelet/pods/${metadata.uid}/volumes/kubernetes.io~empty-dir/files`;
    await node.exec("sh", "-ec", `mkdir -p ${folder} && cp -a ${files}/. ${folder}`);
  }
  await host.kubectl([
    "delete",
    "deployments,statefulsets",
    "--all",
    "--cascade=foreground",
    `--namespace=${namespace}`,
  ]);
  await host.client.delete(Secrets, { namespace, name: `${namespace}-keys` });
  // Its hostPath is not restricted.
  await host.kubectl(["label", "namespace", namespace, "pod-security.kubernetes.io/enforce-"]);

  const address = (await host.client.get(Services, { namespace, name: namespace }))?.spec?.clusterIP ?? "";
  const [ca, pem] = await Promise.all(
    ["ca.crt", "client.pem"].map((file) => node.exec("base64", "-w0", `${folder}/sidecar/${file}`)),
  );
  const cluster = {
    server: `https://localhost:${await lab.port({ host: address, port: 443 })}`,
    "certificate-authority-data": ca,
  };
  const kubeconfig = {
    clusters: [{ name: "bare", cluster }],
    users: [{ name: "bare", user: { "client-certificate-data": pem, "client-key-data": pem } }],
    contexts: [{ name: "bare", context: { cluster: "bare", user: "bare" } }],
    "current-context": "bare",
  };
  const tenant = await Client.connect(fromKubeconfigText(JSON.stringify(kubeconfig)), {
    name: "bench",
    log: lab.log,
    timeoutMs: 2000,
  });
  const seconds = await measureSeconds(async () => {
    await Promise.all(pods.map((pod) => host.client.create(Pods, removeSidecar(pod, folder))));
    const clusterInfo = { metadata: CLUSTER_INFO, data: { kubeconfig: "{}" } };
    await until("the API server", () => tenant.ensure(ConfigMaps, clusterInfo), PATIENCE);
    await waitForSignature(tenant);
  });
  tenant.close();
  await host.kubectl(["delete", "pods", "--all", "--grace-period=1", `--namespace=${namespace}`]);
  return seconds;
}

function removeSidecar({ metadata: { namespace, name, labels }, spec }: Pod, folder: string): Pod {
  const containers = spec?.containers ?? [];
  const names = new Set(containers.flatMap(({ volumeMounts = [] }) => volumeMounts.map((mount) => mount.name)));
  const volumes = [...names].map((each) => ({
    name: each,
    ...(each === "files" ? { hostPath: { path: folder } } : { emptyDir: {} }),
  }));
  return { metadata: { namespace, name, labels }, spec: { ...spec, initContainers: [], containers, volumes } };
}

async function measureMemory(env: TenantClusterEnvironment): Promise<Figure[]> {
  const { host, node } = env;
  await env.install("idle", {
    files: [resolveInRepository("examples/tenant-cluster/vcluster.yaml")],
    flags: ["--wait"],
  });
  await pause(IDLE_MS);
  const containers = (await host.client.list(Pods, { namespace: "idle" })).flatMap(({ metadata, status }) =>
    [...(status?.initContainerStatuses ?? []), ...(status?.containerStatuses ?? [])].map((each) => ({
      ...each,
      pod: metadata.name,
    })),
  );
  const usage = await Promise.all(
    containers.map(async ({ name, pod, containerID = "" }) => {
      const pid = `$(cat /run/containerd/io.containerd.runtime.v2.task/k8s.io/${containerID.split("//")[1]}/init.pid)`;
      // Karpenter is the shim's child.
      const text = await node.exec(
        "sh",
        "-ec",
        `pid=${pid}; for each in $pid $(pgrep -P $pid); do cat /proc/$each/status; done`,
      );
      const sum = (field: string): number =>
        [...text.matchAll(new RegExp(String.raw`${field}:\s+(\d+)`, "g"))].reduce(
          (total, [, kiB]) => total + Number(kiB) / 1024,
          0,
        );
      return { name, pod, now: sum("VmRSS"), peak: sum("VmHWM") };
    }),
  );
  await host.helm(["uninstall", "idle", "--namespace=idle", "--no-hooks"]);
  await until("its pods to go", async () => (await host.client.list(Pods, { namespace: "idle" })).length === 0);
  const add = (pattern: RegExp): number =>
    usage.reduce((total, { name, now }) => total + (pattern.test(name) ? now : 0), 0);
  return [
    ...usage
      .filter(({ name }) => name === "sidecar")
      .map(({ pod, peak }) => ({
        name: `tenant-cluster: peak MiB of ${pod.includes("-etcd-") ? "etcd's" : "the control plane's"} sidecar`,
        value: peak,
        atMost: 80,
      })),
    { name: "tenant-cluster: MiB of an idle tenant", value: add(/./) },
    { name: "tenant-cluster: of those, MiB of upstream's control plane", value: add(/^(etcd|kube-|konnectivity)/) },
    { name: "tenant-cluster: of those, MiB of the shim, Karpenter and cloud-controller", value: add(/shim|cloud/) },
  ];
}
