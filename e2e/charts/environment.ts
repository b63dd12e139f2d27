// The host that the chart suites install into: the lab's own, or any that NODEYARD_E2E_KUBECONFIG names.
import { join } from "node:path";
import {
  assignUserIds,
  type Cluster,
  type ClusterHandle,
  type ClusterOptions,
  createPrivateBuildah,
  HELM_3,
  type Lab,
  LAB_STREAM_MODULE,
  LOCAL_REGISTRY,
  makeBaseImages,
  MUTATING_POLICIES,
  obtainTool,
  type RealMachine,
  resolveInRepository,
  run,
} from "@nodeyard/lab";
import { Nodes } from "@nodeyard/types";
import { buildImages, planImages } from "../../scripts/images.ts";
import { labForFile } from "../support/lab.ts";

const { NODEYARD_E2E_KUBECONFIG, NODEYARD_E2E_REGISTRY = LOCAL_REGISTRY, NODEYARD_E2E_ADDRESS } = process.env;
export const isOwnHost = !NODEYARD_E2E_KUBECONFIG;

/** Builds the Dockerfile as `npm run images` does, and packs every image into one archive. */
async function packImages(lab: Lab): Promise<string> {
  const directory = join(lab.directory, "images");
  const buildah = await createPrivateBuildah(directory);
  const bases = await makeBaseImages(buildah, join(lab.tools.machineRoot!, "bin/busybox"));
  const plan = await planImages([
    `--engine=${buildah}`,
    ...Object.entries(bases).map((pair) => `--build-arg=${pair.join("=")}`),
  ]);
  const [layout, archive] = [join(directory, "layout"), join(directory, "all.tar")];
  for (const image of await buildImages(plan!, () => undefined))
    await run(buildah, ["push", "--disable-compression", image, `oci:${layout}:${image}`]);
  await run("tar", ["-C", layout, "-cf", archive, "."]);
  return archive;
}

async function startHost(lab: Lab): Promise<string> {
  const archive = packImages(lab);
  // The API server is in no cluster, so it must call a webhook's pods and not its Service.
  const apiServerFlags = { "enable-aggregator-routing": true, ...MUTATING_POLICIES };
  const cluster = await lab.addCluster("host", { apiServerFlags });
  // Every image runs in one of these. In the other namespaces, pods keep their image's own user.
  await assignUserIds(cluster, ["nodeyard", "placement", "team-a", "team-c"]);
  const addNode = async (name: string, labels = {}) => {
    const machine = (await lab.addNode(cluster, name, { labels })) as RealMachine;
    await lab.traffic.connect(cluster, machine);
    return machine;
  };
  // The second looks like Karpenter's and gets no images, so a pod of the charts that strays there never starts.
  const [machine] = await Promise.all([
    addNode("host-a"),
    addNode("host-b", { "karpenter.sh/nodepool": "other" }),
    archive,
  ]);
  await machine.put(await archive, "/opt/nodeyard.tar");
  await machine.exec("ctr", "--namespace=k8s.io", "images", "import", "/opt/nodeyard.tar");
  return cluster.kubeconfig;
}

export interface Install {
  namespace: string;
  values?: object;
  /** In examples/. */
  file?: string;
  helm?: 3 | 4;
}

export async function startChartEnvironment() {
  const lab = await labForFile(isOwnHost ? "real" : "simulated");
  // From here on, a kubeconfig is all that is known of the host.
  const host: ClusterHandle = await lab.adopt(NODEYARD_E2E_KUBECONFIG ?? (await startHost(lab)));
  const helms = { 3: await obtainTool(HELM_3), 4: "helm" };
  const workers = (await host.client.list(Nodes))
    .filter(({ spec }) => !spec?.taints?.length)
    .map(({ metadata }) => metadata.name);
  const pools = { a: workers[0]!, b: workers[1]! };
  for (const [pool, name] of Object.entries(pools))
    await host.client.patch(Nodes, { name }, { metadata: { labels: { pool } } });

  return {
    lab,
    host,
    pools,
    streamModule: isOwnHost ? LAB_STREAM_MODULE : undefined,
    addTenant: (name: string, options: ClusterOptions = {}): Promise<Cluster> =>
      lab.addCluster(name, { ...options, address: NODEYARD_E2E_ADDRESS }),
    /** Installs or upgrades a release of the chart's name, and waits for its pods. */
    install(chart: string, { namespace, values = {}, file, helm = 4 }: Install) {
      const registry = `--set=${chart === "nodeyard" ? "global.nodeyard." : ""}image.registry=${NODEYARD_E2E_REGISTRY}`;
      const files = [...(file ? [resolveInRepository("examples", file)] : []), "-"].map((path) => `--values=${path}`);
      const args = [
        "upgrade",
        "--install",
        chart,
        resolveInRepository("charts", chart),
        `--namespace=${namespace}`,
        ...files,
        registry,
        "--wait",
        "--timeout=200s",
      ];
      return host.runClient(helms[helm], args, JSON.stringify(values));
    },
    uninstall: (chart: string, { namespace, helm = 4 }: Install) =>
      host.runClient(helms[helm], ["uninstall", chart, `--namespace=${namespace}`]),
  };
}

export type ChartEnvironment = Awaited<ReturnType<typeof startChartEnvironment>>;
