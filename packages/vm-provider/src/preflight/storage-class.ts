import {
  formatSelector,
  LONGHORN_DRIVER,
  matchesSelector,
  type Selector,
  type StorageClass,
  StorageClasses,
  StorageProfiles,
} from "@nodeyard/types";
import type { Inspection } from "./inspection.ts";
import { checkLonghorn, type Disk } from "./longhorn.ts";

/** CDI prefers the first. */
const DEFAULT_MARKS = ["storageclass.kubevirt.io/is-default-virt-class", "storageclass.kubernetes.io/is-default-class"];

export async function checkStorageClass(
  inspection: Inspection,
  disk: Disk & { storageClassName?: string },
): Promise<void> {
  const classes = await inspection.read(StorageClasses);
  const { storageClassName: wanted, bytes } = disk;
  const storageClass = wanted === undefined ? defaultOf(classes?.list() ?? []) : classes?.get(wanted);
  inspection.disks.push({ storageClassName: wanted ?? storageClass?.metadata.name, bytes });
  if (!classes) return;
  if (!storageClass) return inspection.fail("StorageClassMissing", explainAbsence(wanted, disk.image, classes.list()));

  const { name } = storageClass.metadata;
  if (!disk.accessModes?.length) {
    const profile = (await inspection.read(StorageProfiles))?.get(name);
    if (profile && !profile.status?.claimPropertySets?.length) {
      const message = `CDI knows no access mode for the storage class ${name}. Set claimPropertySets in its StorageProfile.`;
      inspection.fail("StorageUnavailable", message);
    }
  }
  checkTopology(inspection, storageClass);
  if (storageClass.provisioner === LONGHORN_DRIVER) await checkLonghorn(inspection, storageClass, disk);
}

/** Of several, Kubernetes takes the newest. */
function defaultOf(classes: StorageClass[]): StorageClass | undefined {
  const timeOf = ({ metadata }: StorageClass): string => metadata.creationTimestamp ?? "";
  const newestFirst = classes.toSorted((a, b) => timeOf(b).localeCompare(timeOf(a)));
  return DEFAULT_MARKS.flatMap((mark) =>
    newestFirst.filter(({ metadata }) => metadata.annotations?.[mark] === "true"),
  )[0];
}

function explainAbsence(wanted: string | undefined, image: string | undefined, classes: StorageClass[]): string {
  if (image) return `The storage class ${wanted} of the image ${image} does not exist. Import the image again.`;
  const names = classes.slice(0, 8).map(({ metadata }) => metadata.name);
  const mend = names.length > 0 ? `Set storageClassName to one of ${names.join(", ")}.` : "Create one.";
  if (wanted === undefined) return `The disk names no storage class, and the cluster has no default. ${mend}`;
  if (wanted === "") return `An empty storageClassName turns provisioning off. ${mend}`;
  return `The storage class ${wanted} does not exist. ${mend}`;
}

function checkTopology({ rules }: Inspection, { metadata, allowedTopologies = [] }: StorageClass): void {
  if (allowedTopologies.length === 0) return;
  const selectors = allowedTopologies.map(({ matchLabelExpressions = [] }): Selector =>
    matchLabelExpressions.map((expression) => ({ ...expression, operator: "In" })),
  );
  const where = selectors.map(formatSelector).join(" or ");
  const fault = `the storage class ${metadata.name} makes disks only where ${where}. Add this host to its allowedTopologies, or use another class.`;
  rules.push({
    reason: "StorageUnavailable",
    faultOf: ({ labels }) => (selectors.some((selector) => matchesSelector(selector, labels)) ? undefined : fault),
  });
}
