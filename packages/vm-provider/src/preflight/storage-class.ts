import {
  formatSelector,
  LONGHORN_DRIVER,
  matchesSelector,
  type Selector,
  type StorageClass,
  StorageClasses,
  StorageProfiles,
} from "@nodeyard/types";
import type { CheckContext } from "./check-context.ts";
import { checkLonghorn, type Disk } from "./longhorn.ts";

/** CDI prefers the first. */
const DEFAULT_CLASS_ANNOTATIONS = [
  "storageclass.kubevirt.io/is-default-virt-class",
  "storageclass.kubernetes.io/is-default-class",
];

export async function checkStorageClass(
  context: CheckContext,
  disk: Disk & { storageClassName?: string },
): Promise<void> {
  const classes = await context.read(StorageClasses);
  const { storageClassName: wanted, bytes } = disk;
  const storageClass = wanted === undefined ? findDefaultClass(classes?.list() ?? []) : classes?.get(wanted);
  context.disks.push({ storageClassName: wanted ?? storageClass?.metadata.name, bytes });
  if (!classes) return;
  if (!storageClass)
    return context.fail("StorageClassMissing", explainMissingClass(wanted, disk.image, classes.list()));

  const { name } = storageClass.metadata;
  if (!disk.accessModes?.length) {
    const profile = (await context.read(StorageProfiles))?.get(name);
    if (profile && !profile.status?.claimPropertySets?.length) {
      const message = `CDI knows no access mode for the storage class ${name}. Set claimPropertySets in its StorageProfile.`;
      context.fail("StorageUnavailable", message);
    }
  }
  checkTopology(context, storageClass);
  if (storageClass.provisioner === LONGHORN_DRIVER) await checkLonghorn(context, storageClass, disk);
}

/** Of several, Kubernetes takes the newest. */
function findDefaultClass(classes: StorageClass[]): StorageClass | undefined {
  const getCreationTime = ({ metadata }: StorageClass): string => metadata.creationTimestamp ?? "";
  const newestFirst = classes.toSorted((a, b) => getCreationTime(b).localeCompare(getCreationTime(a)));
  return DEFAULT_CLASS_ANNOTATIONS.flatMap((annotation) =>
    newestFirst.filter(({ metadata }) => metadata.annotations?.[annotation] === "true"),
  )[0];
}

function explainMissingClass(wanted: string | undefined, image: string | undefined, classes: StorageClass[]): string {
  if (image) return `The storage class ${wanted} of the image ${image} does not exist. Import the image again.`;
  const names = classes.slice(0, 8).map(({ metadata }) => metadata.name);
  const fix = names.length > 0 ? `Set storageClassName to one of ${names.join(", ")}.` : "Create one.";
  if (wanted === undefined) return `The disk names no storage class, and the cluster has no default. ${fix}`;
  if (wanted === "") return `An empty storageClassName turns provisioning off. ${fix}`;
  return `The storage class ${wanted} does not exist. ${fix}`;
}

function checkTopology({ hostFilters }: CheckContext, { metadata, allowedTopologies = [] }: StorageClass): void {
  if (allowedTopologies.length === 0) return;
  const selectors = allowedTopologies.map(({ matchLabelExpressions = [] }): Selector =>
    matchLabelExpressions.map((expression) => ({ ...expression, operator: "In" })),
  );
  const where = selectors.map(formatSelector).join(" or ");
  const problem = `the storage class ${metadata.name} makes disks only where ${where}. Add this host to its allowedTopologies, or use another class.`;
  hostFilters.push({
    reason: "StorageUnavailable",
    findProblem: ({ labels }) =>
      selectors.some((selector) => matchesSelector(selector, labels)) ? undefined : problem,
  });
}
