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
import type { Survey } from "../site/survey.ts";

export interface ReadyImage {
  /** `namespace/name`. */
  id: string;
  /** The class supplies the disk's content, and its name cannot be worked out. */
  storageClassName: string;
  virtualSize?: number;
  /** CDI clones it. Otherwise it is a Longhorn backing image. */
  isCdiBacked: boolean;
}

/** Not every namespace, because anyone could give an image the same display name in their own. */
const SHARED_NAMESPACES = ["harvester-public", "default"];
const MOST_NAMES = 8;

function notReady(message: string): PermanentFailure {
  return new PermanentFailure("ImageNotReady", message);
}

/** Finds a Harvester image by its name or its display name. Either may follow a namespace. */
export async function findImage(written: string, vmNamespace: string, survey: Survey): Promise<ReadyImage> {
  const ref = parseKey(written);
  const isQualified = /^[a-z0-9-]+$/.test(ref.namespace ?? "");
  const name = isQualified ? ref.name : written;
  const namespaces = isQualified ? [ref.namespace] : [...new Set([vmNamespace, ...SHARED_NAMESPACES])];
  const shelves = [];
  for (const namespace of namespaces) {
    const shelf = await survey.read(HarvesterImages, { namespace });
    const image = shelf?.get(name) ?? shelf?.list().find(({ spec }) => spec.displayName === name);
    if (image) return checkReady(image);
    if (shelf) shelves.push(shelf);
  }
  const where = namespaces.join(" or ");
  if (shelves.length === 0) {
    const message = `A disk needs its image's storage class, and the images in ${where} may not be read. Allow get, list and watch on virtualmachineimages there.`;
    throw new PermanentFailure("Forbidden", message);
  }
  const known = shelves.flatMap((shelf) => shelf.list()).map(({ spec }) => `"${spec.displayName}"`);
  const others = known.length > 0 ? ` There are ${known.slice(0, MOST_NAMES).join(", ")}.` : "";
  throw notReady(`No image in ${where} is named "${name}". Import it, or write its namespace/name.${others}`);
}

function checkReady(image: HarvesterImage): ReadyImage {
  const id = toKey(image.metadata);
  const { storageClassName, virtualSize, progress = 0 } = image.status ?? {};
  if (isDeleting(image)) throw notReady(`The image ${id} is being deleted. Name another.`);
  if (isConditionTrue(image, "BackingImageMissing"))
    throw notReady(`The image ${id} has lost its data. Import it again.`);
  if (isConditionTrue(image, "Imported") && storageClassName)
    return { id, storageClassName, virtualSize, isCdiBacked: image.spec.backend === "cdi" };
  const imported = findCondition(image, "Imported");
  if (isConditionTrue(image, "RetryLimitExceeded") || imported?.status === "False") {
    throw notReady(
      `The import of the image ${id} failed (${imported?.reason ?? "RetryLimitExceeded"}). Import it again.`,
    );
  }
  throw notReady(`The image ${id} is still being imported (${progress}%). Wait for it.`);
}
