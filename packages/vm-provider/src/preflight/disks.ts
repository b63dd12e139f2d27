import {
  DataSources,
  type DataVolume,
  DataVolumes,
  findCondition,
  isConditionTrue,
  NodeyardLabel,
  type ObjectRef,
  PersistentVolumeClaims,
  type Quantity,
  toKey,
} from "@nodeyard/types";
import { findImage } from "../template/image.ts";
import { formatBytes, toBytes } from "./amounts.ts";
import type { CheckContext } from "./check-context.ts";
import { checkStorageClass } from "./storage-class.ts";

/** Checks that each of the VM's disks has a source and a usable storage class. */
export async function checkDisks(context: CheckContext): Promise<void> {
  const { imageDisk, namespace, manifest } = context.vmTemplate;
  if (imageDisk) {
    const { id, storageClassName, virtualSize, isCdiBacked } = await findImage(imageDisk.image, namespace, context);
    checkSize(context, imageDisk.size, `the image ${id}`, virtualSize);
    const accessModes = isCdiBacked ? undefined : ["ReadWriteMany"];
    const disk = { storageClassName, accessModes, bytes: toBytes(imageDisk.size) };
    await checkStorageClass(context, { ...disk, image: id });
  }
  for (const { spec } of manifest.spec.dataVolumeTemplates ?? []) await checkDataVolume(context, spec);
}

function checkSize(context: CheckContext, size: Quantity, source: string, minBytes = 0): void {
  if (toBytes(size) >= minBytes) return;
  const minSize = `${Math.ceil(minBytes / 2 ** 30)}Gi`;
  const message = `The disk has ${formatBytes(toBytes(size))}, and ${source} needs ${formatBytes(minBytes)}. Set diskSize to ${minSize} or more.`;
  context.fail("DiskTooSmall", message);
}

async function checkDataVolume(context: CheckContext, spec: DataVolume["spec"]): Promise<void> {
  const { namespace } = context.vmTemplate;
  const dataVolumes = await context.read(DataVolumes, { namespace, labelSelector: NodeyardLabel.claimUid });
  if (dataVolumes?.isServed === false) {
    return context.fail(
      "StorageUnavailable",
      "CDI, which fills disks, is not installed. Install it, or use a container disk.",
    );
  }
  const { storageClassName, accessModes, resources } = spec.storage ?? spec.pvc ?? {};
  const size = resources?.requests?.storage;
  const cloneSource = spec.sourceRef
    ? await resolveDataSource(context, { namespace, ...spec.sourceRef })
    : spec.source?.pvc;
  if (cloneSource) await checkCloneSource(context, { namespace, ...cloneSource }, size);
  await checkStorageClass(context, { storageClassName, accessModes, bytes: toBytes(size) });
}

/** The PVC that a DataSource refers to, if it refers to one. */
async function resolveDataSource(context: CheckContext, ref: ObjectRef): Promise<ObjectRef | undefined> {
  const sources = await context.read(DataSources, { namespace: ref.namespace });
  if (!sources) return undefined;
  const source = sources.get(ref.name);
  if (source && isConditionTrue(source, "Ready")) return source.spec.source.pvc;
  const state = source
    ? `is not ready (${findCondition(source, "Ready")?.reason ?? "no status"}). Wait for its import, or fix its source.`
    : "does not exist. Create it, or name another.";
  context.fail("ImageNotReady", `The DataSource ${toKey(ref)} ${state}`);
  return undefined;
}

async function checkCloneSource(context: CheckContext, ref: ObjectRef, size: Quantity | undefined): Promise<void> {
  const claims = await context.read(PersistentVolumeClaims, {
    namespace: ref.namespace,
    fieldSelector: `metadata.name=${ref.name}`,
  });
  if (!claims) return;
  const cloneSource = claims.get(ref.name);
  if (!cloneSource)
    return context.fail("ImageNotReady", `The PVC ${toKey(ref)}, which is to be cloned, does not exist. Create it.`);
  // On a file system, CDI adds an overhead to both sizes that cannot be seen here.
  if (size === undefined || cloneSource.spec?.volumeMode !== "Block") return;
  checkSize(context, size, `the clone of ${toKey(ref)}`, toBytes(cloneSource.spec.resources?.requests?.storage));
}
