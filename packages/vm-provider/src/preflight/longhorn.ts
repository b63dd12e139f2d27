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
import type { Shelf } from "../site/survey.ts";
import { formatBytes } from "./amounts.ts";
import type { Inspection } from "./inspection.ts";
import { holdersOf, type Policy, policyOf, type Replicas, replicasOf, unknownTag } from "./replicas.ts";

export interface Disk {
  bytes: number;
  accessModes?: string[];
  /** The Harvester image that its class belongs to. */
  image?: string;
}

const reason = "StorageUnavailable";
const inLonghorn = { namespace: LONGHORN_NAMESPACE };
const PROVISIONER = "csi-provisioner";

export async function checkLonghorn(inspection: Inspection, storageClass: StorageClass, disk: Disk): Promise<void> {
  const [nodes, settings] = await Promise.all([
    inspection.read(LonghornNodes, inLonghorn),
    inspection.read(LonghornSettings, inLonghorn),
  ]);
  await checkBackingImage(inspection, storageClass, disk);
  await checkProvisioner(inspection, nodes);
  checkLocality(inspection, storageClass, disk);
  const policy = settings && policyOf(settings, storageClass);
  if (nodes) checkReplicas(inspection, nodes.list(), replicasOf(storageClass, disk.bytes), policy);
  await checkAttachment(inspection, nodes);
}

async function checkBackingImage(inspection: Inspection, { parameters = {} }: StorageClass, disk: Disk): Promise<void> {
  const name = parameters.backingImage;
  // With a source in the class, Longhorn makes the image by itself.
  const images = name && !parameters.backingImageDataSourceType && (await inspection.read(BackingImages, inLonghorn));
  if (!images) return;
  const image = images.get(name);
  const needed = image?.status?.virtualSize ?? 0;
  if (!image) {
    const subject = disk.image ? `The image ${disk.image} has lost its` : "The storage class names the missing";
    inspection.fail("ImageNotReady", `${subject} backing image ${name}. Import it again.`);
  } else if (disk.bytes < needed) {
    inspection.fail("DiskTooSmall", `The backing image ${name} needs ${formatBytes(needed)}. Raise diskSize.`);
  }
}

async function checkProvisioner(inspection: Inspection, nodes: Shelf<LonghornNode> | undefined): Promise<void> {
  const [drivers, deployments] = await Promise.all([
    inspection.read(CsiDrivers),
    inspection.read(Deployments, { ...inLonghorn, fieldSelector: `metadata.name=${PROVISIONER}` }),
  ]);
  const fail = (cause: string): void =>
    inspection.fail(reason, `No new disk can be made, because ${cause}. Repair Longhorn.`);
  if (drivers && !drivers.get(LONGHORN_DRIVER)) fail(`the CSIDriver ${LONGHORN_DRIVER} is missing`);
  else if (deployments && !deployments.get(PROVISIONER)?.status?.availableReplicas) {
    fail(`no pod of ${LONGHORN_NAMESPACE}/${PROVISIONER} is available`);
  } else if (nodes && !nodes.list().some((node) => isConditionTrue(node, "Ready")))
    fail("no host has a Longhorn manager that is ready");
}

function checkLocality(inspection: Inspection, storageClass: StorageClass, { accessModes = [] }: Disk): void {
  const { metadata, parameters = {} } = storageClass;
  const { isStrictLocal, count } = replicasOf(storageClass, 0);
  if (!isStrictLocal) return;
  const isShared = accessModes.includes("ReadWriteMany") && parameters.migratable !== "true";
  const conflict = count === 1 ? isShared && "a shared disk that is not migratable" : `${count} replicas`;
  if (!conflict) return;
  inspection.fail(
    reason,
    `The storage class ${metadata.name} is strict-local, which rules out ${conflict}. Use a class with best-effort locality.`,
  );
}

/** Without a policy, Longhorn's settings may not be read, so only the tags can be checked. */
function checkReplicas(inspection: Inspection, nodes: LonghornNode[], replicas: Replicas, policy?: Policy): void {
  const subject = `The storage class ${replicas.className}`;
  const tag = unknownTag(nodes, replicas);
  if (tag)
    return inspection.fail(
      reason,
      `${subject} needs the ${tag}, which nothing in Longhorn has. Add the tag there, or use another class.`,
    );
  if (!policy) return;

  const holders = holdersOf(nodes, replicas, policy);
  const size = formatBytes(replicas.bytes);
  if (holders.size === 0) {
    return inspection.fail(
      reason,
      `No Longhorn disk that ${replicas.className} may use can take a replica of ${size}. Add or free space, or allow scheduling on one.`,
    );
  }
  if (holders.size < replicas.count && !policy.sharesHosts) {
    const shortage = `${subject} keeps ${replicas.count} replicas, and only ${[...holders].join(", ")} can take one`;
    if (policy.allowsDegraded) inspection.warnings.push(`${shortage}, so disks will run degraded.`);
    else
      inspection.fail(
        reason,
        `${shortage}. Add a disk on another host, or allow volume creation with degraded availability.`,
      );
  }
  if (!replicas.isStrictLocal) return;
  const fault = `${replicas.className} is strict-local, and no Longhorn disk on this host can take ${size}. Add one, or use another class.`;
  inspection.rules.push({ reason, faultOf: ({ name }) => (holders.has(name) ? undefined : fault) });
}

async function checkAttachment(inspection: Inspection, nodes: Shelf<LonghornNode> | undefined): Promise<void> {
  const plugins = await inspection.read(CsiNodes);
  const lackOf = (host: string): string | undefined => {
    const node = nodes?.get(host);
    if (nodes && !(node && isConditionTrue(node, "Ready")))
      return `manager (${(node && findCondition(node, "Ready")?.reason) ?? "no Longhorn node"})`;
    const plugin = plugins?.get(host);
    return plugin && !plugin.spec.drivers?.some(({ name }) => name === LONGHORN_DRIVER) ? "CSI plugin" : undefined;
  };
  inspection.rules.push({
    reason,
    faultOf({ name, taints }) {
      const lack = lackOf(name);
      const mend =
        taints.length > 0
          ? "Add its taints to Longhorn's taint-toleration setting, and to the manager's tolerations."
          : "See Longhorn's pods there, and its system-managed-components-node-selector setting.";
      return lack && `Longhorn's ${lack} does not run on it, so no disk can be attached. ${mend}`;
    },
  });
}
