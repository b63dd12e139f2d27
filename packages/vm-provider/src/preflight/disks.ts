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
import { findImage } from "../blueprint/image.ts";
import { bytesOf, formatBytes } from "./amounts.ts";
import type { Inspection } from "./inspection.ts";
import { checkStorageClass } from "./storage-class.ts";

/** Whether each disk that the VM brings has something to be filled from, and somewhere to be. */
export async function checkDisks(inspection: Inspection): Promise<void> {
  const { imageDisk, namespace, template } = inspection.blueprint;
  if (imageDisk) {
    const { id, storageClassName, virtualSize, isCdiBacked } = await findImage(imageDisk.image, namespace, inspection);
    checkSize(inspection, imageDisk.size, `the image ${id}`, virtualSize);
    const accessModes = isCdiBacked ? undefined : ["ReadWriteMany"];
    const disk = { storageClassName, accessModes, bytes: bytesOf(imageDisk.size) };
    await checkStorageClass(inspection, { ...disk, image: id });
  }
  for (const { spec } of template.spec.dataVolumeTemplates ?? []) await checkDataVolume(inspection, spec);
}

function checkSize(inspection: Inspection, size: Quantity, source: string, leastBytes = 0): void {
  if (bytesOf(size) >= leastBytes) return;
  const enough = `${Math.ceil(leastBytes / 2 ** 30)}Gi`;
  const message = `The disk has ${formatBytes(bytesOf(size))}, and ${source} needs ${formatBytes(leastBytes)}. Set diskSize to ${enough} or more.`;
  inspection.fail("DiskTooSmall", message);
}

async function checkDataVolume(inspection: Inspection, spec: DataVolume["spec"]): Promise<void> {
  const { namespace } = inspection.blueprint;
  const dataVolumes = await inspection.read(DataVolumes, { namespace, labelSelector: NodeyardLabel.claimUid });
  if (dataVolumes?.isServed === false) {
    return inspection.fail(
      "StorageUnavailable",
      "CDI, which fills disks, is not installed. Install it, or use a container disk.",
    );
  }
  const { storageClassName, accessModes, resources } = spec.storage ?? spec.pvc ?? {};
  const size = resources?.requests?.storage;
  const original = spec.sourceRef ? await behind(inspection, { namespace, ...spec.sourceRef }) : spec.source?.pvc;
  if (original) await checkOriginal(inspection, { namespace, ...original }, size);
  await checkStorageClass(inspection, { storageClassName, accessModes, bytes: bytesOf(size) });
}

/** The PVC that a DataSource stands for, if it is one. */
async function behind(inspection: Inspection, ref: ObjectRef): Promise<ObjectRef | undefined> {
  const sources = await inspection.read(DataSources, { namespace: ref.namespace });
  if (!sources) return undefined;
  const source = sources.get(ref.name);
  if (source && isConditionTrue(source, "Ready")) return source.spec.source.pvc;
  const state = source
    ? `is not ready (${findCondition(source, "Ready")?.reason ?? "no status"}). Wait for its import, or mend its source.`
    : "does not exist. Create it, or name another.";
  inspection.fail("ImageNotReady", `The DataSource ${toKey(ref)} ${state}`);
  return undefined;
}

async function checkOriginal(inspection: Inspection, ref: ObjectRef, size: Quantity | undefined): Promise<void> {
  const claims = await inspection.read(PersistentVolumeClaims, {
    namespace: ref.namespace,
    fieldSelector: `metadata.name=${ref.name}`,
  });
  if (!claims) return;
  const original = claims.get(ref.name);
  if (!original)
    return inspection.fail("ImageNotReady", `The PVC ${toKey(ref)}, which is to be cloned, does not exist. Create it.`);
  // On a file system, CDI adds an overhead to both sizes that cannot be seen here.
  if (size === undefined || original.spec?.volumeMode !== "Block") return;
  checkSize(inspection, size, `the clone of ${toKey(ref)}`, bytesOf(original.spec.resources?.requests?.storage));
}
