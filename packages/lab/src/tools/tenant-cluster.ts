// What a lab needs besides its usual tools to run charts/tenant-cluster.
import { obtainBuildah } from "./buildah.ts";
import { isCached } from "./cache.ts";
import { obtainNginx } from "./debian.ts";
import { ADD_ONS, ETCDUTL, listGoToolTasks } from "./go.ts";
import type { Tools } from "./load.ts";
import { KUBERNETES, NODE_PROGRAMS, type Tool } from "./pins.ts";
import { fetchPrograms, findPresentPrograms, type Programs } from "./programs.ts";
import type { SetupTask } from "./setup-tasks.ts";

/** One minor version behind the lab's own, for upgrades. */
export const PREVIOUS_KUBERNETES_VERSION = "1.33.4";

const PROGRAMS = ["kube-apiserver", "kube-controller-manager", "kube-scheduler", "kube-proxy", ...NODE_PROGRAMS];

function getOtherKubernetes(version: string): Tool {
  return {
    ...KUBERNETES,
    version,
    versionPattern: /(?!)/,
    acceptedVersions: undefined,
    programs: PROGRAMS,
    condaPackages: ["kubernetes-server", "kubernetes-node"],
  };
}

/** What is still to be fetched or built. `versions` are those of Kubernetes. */
export async function listTenantClusterTasks(versions: string[] = []): Promise<SetupTask[]> {
  const tasks = [ETCDUTL, ...Object.values(ADD_ONS)].flatMap(listGoToolTasks);
  if (!isCached("nginx")) tasks.push({ title: "NGINX", cpuSeconds: 2, run: obtainNginx });
  if (!isCached("buildah")) tasks.push({ title: "Buildah", cpuSeconds: 3, run: obtainBuildah });
  for (const tool of versions.filter((version) => version !== KUBERNETES.version).map(getOtherKubernetes)) {
    if (await findPresentPrograms(tool)) continue;
    tasks.push({ title: `${tool.name} ${tool.version}`, cpuSeconds: 15, run: () => fetchPrograms(tool) });
  }
  return tasks;
}

/** The programs of a control plane and of a node. */
export async function obtainKubernetes(tools: Tools, version: string): Promise<Programs> {
  if (version !== KUBERNETES.version) return fetchPrograms(getOtherKubernetes(version));
  return Object.fromEntries(PROGRAMS.map((program) => [program, tools.getPath(program)]));
}
