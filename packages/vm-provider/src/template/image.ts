import { PermanentFailure } from "@nodeyard/provider";
import {
  findCondition,
  type HarvesterImage,
  HarvesterImages,
  isConditionTrue,
  isDeleting,
  parseKey,
  toKey,
} from "@nodeyard/types";
import type { ClusterReader } from "../cluster/reader.ts";

export interface ReadyImage {
  /** `namespace/name`. */
  id: string;
  /** The class supplies the disk's content, and its name cannot be derived from the image's. */
  storageClassName: string;
  virtualSize?: number;
  /** CDI clones it. Otherwise it is a Longhorn backing image. */
  isCdiBacked: boolean;
}

/** Not every namespace, because anyone could give an image the same display name in their own. */
const SHARED_NAMESPACES = ["harvester-public", "default"];
const MAX_LISTED_NAMES = 8;

class ImageNotReadyError extends PermanentFailure {
  constructor(message: string) {
    super("ImageNotReady", message);
  }
}

/** Finds a Harvester image by its name or its display name. Either may follow a namespace. */
export async function findImage(reference: string, vmNamespace: string, reader: ClusterReader): Promise<ReadyImage> {
  const ref = parseKey(reference);
  const isQualified = /^[a-z0-9-]+$/.test(ref.namespace ?? "");
  const name = isQualified ? ref.name : reference;
  const namespaces = isQualified ? [ref.namespace] : [...new Set([vmNamespace, ...SHARED_NAMESPACES])];
  const listers = [];
  for (const namespace of namespaces) {
    const lister = await reader.read(HarvesterImages, { namespace });
    const image = lister?.get(name) ?? lister?.list().find(({ spec }) => spec.displayName === name);
    if (image) return checkReady(image);
    if (lister) listers.push(lister);
  }
  const where = namespaces.join(" or ");
  if (listers.length === 0) {
    const message = `A disk needs its image's storage class, and the images in ${where} may not be read. Allow get, list and watch on virtualmachineimages there.`;
    throw new PermanentFailure("Forbidden", message);
  }
  const known = listers.flatMap((lister) => lister.list()).map(({ spec }) => `"${spec.displayName}"`);
  const others = known.length > 0 ? ` There are ${known.slice(0, MAX_LISTED_NAMES).join(", ")}.` : "";
  throw new ImageNotReadyError(
    `No image in ${where} is named "${name}". Import it, or write its namespace/name.${others}`,
  );
}

function checkReady(image: HarvesterImage): ReadyImage {
  const id = toKey(image.metadata);
  const { storageClassName, virtualSize, progress = 0 } = image.status ?? {};
  if (isDeleting(image)) throw new ImageNotReadyError(`The image ${id} is being deleted. Name another.`);
  if (isConditionTrue(image, "BackingImageMissing"))
    throw new ImageNotReadyError(`The image ${id} has lost its data. Import it again.`);
  if (isConditionTrue(image, "Imported") && storageClassName)
    return { id, storageClassName, virtualSize, isCdiBacked: image.spec.backend === "cdi" };
  const imported = findCondition(image, "Imported");
  if (isConditionTrue(image, "RetryLimitExceeded") || imported?.status === "False") {
    throw new ImageNotReadyError(
      `The import of the image ${id} failed (${imported?.reason ?? "RetryLimitExceeded"}). Import it again.`,
    );
  }
  throw new ImageNotReadyError(`The image ${id} is still being imported (${progress}%). Wait for it.`);
}
