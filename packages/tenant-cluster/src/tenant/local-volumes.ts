import { type Client, Controller, Informer, type Log } from "@nodeyard/kube";
import {
  type Deployment,
  Deployments,
  type KubeObject,
  NodeLabel,
  Nodes,
  type ObjectMeta,
  PersistentVolumeClaims,
} from "@nodeyard/types";
import { getProvisionerHost, PROVISIONER } from "./add-ons/local-path.ts";
import { MANAGED_BY } from "./desired.ts";
import {
  Annotation,
  PersistentVolumes,
  planNodeAnnotations,
  selectProvisionerHost,
  type VolumeState,
} from "./local-volume-plan.ts";

/** A page is in memory whole before it is trimmed. */
const PAGE_SIZE = 100;

/** Runs local-path-provisioner only while it has work, and keeps Karpenter from the nodes that hold its volumes. */
export async function runLocalVolumes(
  client: Client,
  { log, signal }: { log: Log; signal: AbortSignal },
): Promise<void> {
  const options = { log, pageSize: PAGE_SIZE };
  const nodes = new Informer(client, Nodes, {
    ...options,
    trim: (node) => ({
      metadata: trimMetadata(node),
      status: { conditions: node.status?.conditions?.filter(({ type }) => type === "Ready") },
    }),
  });
  const claims = new Informer(client, PersistentVolumeClaims, {
    ...options,
    trim: (claim) => ({ metadata: trimMetadata(claim), spec: { volumeName: claim.spec?.volumeName } }),
  });
  const volumes = new Informer(client, PersistentVolumes, {
    ...options,
    trim: (volume) => {
      const { persistentVolumeReclaimPolicy, nodeAffinity } = volume.spec ?? {};
      const spec = { persistentVolumeReclaimPolicy, nodeAffinity };
      return { metadata: trimMetadata(volume), spec, status: { phase: volume.status?.phase } };
    },
  });
  const provisioners = new Informer(client, Deployments, {
    log,
    namespace: PROVISIONER.namespace,
    fieldSelector: `metadata.name=${PROVISIONER.name}`,
    labelSelector: `${MANAGED_BY.key}=${MANAGED_BY.value}`,
  });

  const reconcile = async (): Promise<{ afterMs: number } | undefined> => {
    // A volume that is missing from a stale cache must not cost its node.
    if (!volumes.isCurrent) return { afterMs: 1000 };
    const state = { nodes: nodes.list(), claims: claims.list(), volumes: volumes.list() };
    const results = await Promise.allSettled([
      ...provisioners.list().map((provisioner) => scaleProvisioner(client, provisioner, state)),
      ...planNodeAnnotations(state).map(({ node: { metadata }, annotations }) =>
        client.patch(Nodes, metadata, { metadata: { resourceVersion: metadata.resourceVersion, annotations } }),
      ),
    ]);
    for (const result of results) if (result.status === "rejected") throw result.reason;
    return undefined;
  };
  const toOneKey = (): string[] => [PROVISIONER.name];
  const controller = new Controller({ name: "local-volumes", log, reconcile, workers: 1 })
    .watch(nodes, toOneKey)
    .watch(claims, toOneKey)
    .watch(volumes, toOneKey)
    .watch(provisioners, toOneKey);
  await Promise.all([nodes, claims, volumes, provisioners, controller].map((each) => each.run(signal)));
}

async function scaleProvisioner(client: Client, provisioner: Deployment, state: VolumeState): Promise<void> {
  const current = getProvisionerHost(provisioner);
  const host = selectProvisionerHost(state, current);
  const replicas = host ? 1 : 0;
  if (provisioner.spec?.replicas === replicas && (!host || host === current)) return;
  const template = host ? { spec: { nodeSelector: { [NodeLabel.hostname]: host } } } : undefined;
  await client.patch(Deployments, PROVISIONER, {
    metadata: { uid: provisioner.metadata.uid },
    spec: { replicas, template },
  });
}

function trimMetadata({ metadata }: KubeObject): ObjectMeta {
  const { name, namespace, uid, resourceVersion, deletionTimestamp } = metadata;
  const pick = (map: Record<string, string> | undefined, keys: string[]): Record<string, string> =>
    Object.fromEntries(Object.entries(map ?? {}).filter(([key]) => keys.includes(key)));
  const labels = pick(metadata.labels, [NodeLabel.hostname]);
  const annotations = pick(metadata.annotations, Object.values(Annotation));
  return { name, namespace, uid, resourceVersion, deletionTimestamp, labels, annotations };
}
