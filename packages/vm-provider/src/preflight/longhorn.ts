// Whether Longhorn can make a disk, and attach it on a host. The host needs no Longhorn disk of its own for that.
import {
  BackingImages,
  CsiDrivers,
  CsiNodes,
  Deployments,
  findCondition,
  isConditionTrue,
  LONGHORN_DRIVER,
  LONGHORN_NAMESPACE,
  type LonghornNode,
  LonghornNodes,
  LonghornSettings,
  type StorageClass,
} from "@nodeyard/types";
import type { Lister } from "../cluster/reader.ts";
import { formatBytes } from "./amounts.ts";
import type { CheckContext } from "./check-context.ts";
import {
  findReplicaHosts,
  findUnknownTag,
  getReplicaPolicy,
  getReplicaSpec,
  type ReplicaPolicy,
  type ReplicaSpec,
} from "./replicas.ts";

export interface Disk {
  bytes: number;
  accessModes?: string[];
  /** The Harvester image that its class belongs to. */
  image?: string;
}

const reason = "StorageUnavailable";
const LONGHORN_SCOPE = { namespace: LONGHORN_NAMESPACE };
const PROVISIONER = "csi-provisioner";

export async function checkLonghorn(context: CheckContext, storageClass: StorageClass, disk: Disk): Promise<void> {
  const [nodes, settings] = await Promise.all([
    context.read(LonghornNodes, LONGHORN_SCOPE),
    context.read(LonghornSettings, LONGHORN_SCOPE),
  ]);
  await checkBackingImage(context, storageClass, disk);
  await checkProvisioner(context, nodes);
  checkLocality(context, storageClass, disk);
  const policy = settings && getReplicaPolicy(settings, storageClass);
  if (nodes) checkReplicas(context, nodes.list(), getReplicaSpec(storageClass, disk.bytes), policy);
  await checkAttachment(context, nodes);
}

async function checkBackingImage(context: CheckContext, { parameters = {} }: StorageClass, disk: Disk): Promise<void> {
  const name = parameters.backingImage;
  // With a source in the class, Longhorn makes the image by itself.
  const images = name && !parameters.backingImageDataSourceType && (await context.read(BackingImages, LONGHORN_SCOPE));
  if (!images) return;
  const image = images.get(name);
  const needed = image?.status?.virtualSize ?? 0;
  if (!image) {
    const subject = disk.image ? `The image ${disk.image} has lost its` : "The storage class names the missing";
    context.fail("ImageNotReady", `${subject} backing image ${name}. Import it again.`);
  } else if (disk.bytes < needed) {
    context.fail("DiskTooSmall", `The backing image ${name} needs ${formatBytes(needed)}. Raise diskSize.`);
  }
}

async function checkProvisioner(context: CheckContext, nodes: Lister<LonghornNode> | undefined): Promise<void> {
  const [drivers, deployments] = await Promise.all([
    context.read(CsiDrivers),
    context.read(Deployments, { ...LONGHORN_SCOPE, fieldSelector: `metadata.name=${PROVISIONER}` }),
  ]);
  const fail = (cause: string): void =>
    context.fail(reason, `No new disk can be made, because ${cause}. Repair Longhorn.`);
  if (drivers && !drivers.get(LONGHORN_DRIVER)) fail(`the CSIDriver ${LONGHORN_DRIVER} is missing`);
  else if (deployments && !deployments.get(PROVISIONER)?.status?.availableReplicas) {
    fail(`no pod of ${LONGHORN_NAMESPACE}/${PROVISIONER} is available`);
  } else if (nodes && !nodes.list().some((node) => isConditionTrue(node, "Ready")))
    fail("no host has a Longhorn manager that is ready");
}

function checkLocality(context: CheckContext, storageClass: StorageClass, { accessModes = [] }: Disk): void {
  const { metadata, parameters = {} } = storageClass;
  const { isStrictLocal, count } = getReplicaSpec(storageClass, 0);
  if (!isStrictLocal) return;
  const isShared = accessModes.includes("ReadWriteMany") && parameters.migratable !== "true";
  const conflict = count === 1 ? isShared && "a shared disk that is not migratable" : `${count} replicas`;
  if (!conflict) return;
  context.fail(
    reason,
    `The storage class ${metadata.name} is strict-local, which rules out ${conflict}. Use a class with best-effort locality.`,
  );
}

/** `policy` is undefined if Longhorn's settings are forbidden to read. Only the tags are checked then. */
function checkReplicas(
  context: CheckContext,
  nodes: LonghornNode[],
  replicas: ReplicaSpec,
  policy?: ReplicaPolicy,
): void {
  const subject = `The storage class ${replicas.className}`;
  const tag = findUnknownTag(nodes, replicas);
  if (tag)
    return context.fail(
      reason,
      `${subject} needs the ${tag.kind} tag "${tag.name}", which nothing in Longhorn has. Add the tag there, or use another class.`,
    );
  if (!policy) return;

  const replicaHosts = findReplicaHosts(nodes, replicas, policy);
  const size = formatBytes(replicas.bytes);
  if (replicaHosts.size === 0) {
    return context.fail(
      reason,
      `No Longhorn disk that ${replicas.className} may use can take a replica of ${size}. Add or free space, or allow scheduling on one.`,
    );
  }
  if (replicaHosts.size < replicas.count && !policy.sharesHosts) {
    const shortage = `${subject} keeps ${replicas.count} replicas, and only ${[...replicaHosts].join(", ")} can take one`;
    if (policy.allowsDegraded) context.warnings.push(`${shortage}, so disks will run degraded.`);
    else
      context.fail(
        reason,
        `${shortage}. Add a disk on another host, or allow volume creation with degraded availability.`,
      );
  }
  if (!replicas.isStrictLocal) return;
  const problem = `${replicas.className} is strict-local, and no Longhorn disk on this host can take ${size}. Add one, or use another class.`;
  context.hostFilters.push({ reason, findProblem: ({ name }) => (replicaHosts.has(name) ? undefined : problem) });
}

async function checkAttachment(context: CheckContext, nodes: Lister<LonghornNode> | undefined): Promise<void> {
  const plugins = await context.read(CsiNodes);
  const findMissingComponent = (host: string): string | undefined => {
    const node = nodes?.get(host);
    if (nodes && !(node && isConditionTrue(node, "Ready")))
      return `manager (${(node && findCondition(node, "Ready")?.reason) ?? "no Longhorn node"})`;
    const plugin = plugins?.get(host);
    return plugin && !plugin.spec.drivers?.some(({ name }) => name === LONGHORN_DRIVER) ? "CSI plugin" : undefined;
  };
  context.hostFilters.push({
    reason,
    findProblem({ name, taints }) {
      const missing = findMissingComponent(name);
      const fix =
        taints.length > 0
          ? "Add its taints to Longhorn's taint-toleration setting, and to the manager's tolerations."
          : "See Longhorn's pods there, and its system-managed-components-node-selector setting.";
      return missing && `Longhorn's ${missing} does not run on it, so no disk can be attached. ${fix}`;
    },
  });
}
