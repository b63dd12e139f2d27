import { DNS_LABEL } from "@nodeyard/types";
import { computeChecksum, type Files, formatObjectId, isSkipFile, listSkippedNames } from "./addons.ts";
import { checkChartConfigs } from "./chart-configs.ts";
import type { Finding } from "./finding.ts";
import { areEquivalent, isRewritten } from "./rewriting.ts";
import { formatServers, groupSorted, listServerManifests, type ServerManifest, type Snapshot } from "./snapshot.ts";

/** `otherCharts` are the IDs of HelmCharts that the cluster has from elsewhere. */
export function checkSnapshots(snapshots: Snapshot[], otherCharts: string[] = []): Finding[] {
  const manifests = listServerManifests(snapshots);
  return [
    ...checkFilesMatch(snapshots),
    ...checkSkipsMatch(snapshots),
    ...checkUsable(manifests),
    ...checkConflicts(manifests),
    ...checkChartConfigs(manifests, otherCharts),
  ];
}

/** The findings that writing `files` to every server would add. */
export function findNewFindings(snapshots: Snapshot[], files: Files): Finding[] {
  const getKey = ({ kind, subject }: Finding): string => `${kind} ${subject}`;
  const existing = new Set(checkSnapshots(snapshots).map(getKey));
  const after = snapshots.map((snapshot) => ({ ...snapshot, files: new Map([...snapshot.files, ...files]) }));
  return checkSnapshots(after).filter((finding) => !existing.has(getKey(finding)));
}

function checkFilesMatch(snapshots: Snapshot[]): Finding[] {
  const copies = snapshots.flatMap(({ server, files }) =>
    [...files].flatMap(([path, content]) =>
      isSkipFile(path) ? [] : { server, path, content, checksum: computeChecksum(content) },
    ),
  );
  return groupSorted(copies, ({ path }) => path).flatMap(([subject, found]) => {
    const findings: Finding[] = [];
    const versions = groupSorted(found, ({ checksum }) => checksum).map(
      ([checksum, same]) => `${checksum.slice(0, 8)} on ${formatServers(same)}`,
    );
    const differing = found.filter((one) => found.some((other) => !areEquivalent(one.content, other.content)));
    if (differing.length > 0) {
      const hint = differing.every(({ content }) => isRewritten(content))
        ? " RKE2 writes the global values under spec.set: if those differ, make the servers' configs the same."
        : "";
      findings.push({
        kind: "Differs",
        subject,
        message: `differs: ${versions.join("; ")}. The last server to apply it wins. Push one version to all.${hint}`,
      });
    }
    const missingOn = snapshots.filter(({ files }) => !files.has(subject));
    if (missingOn.length > 0) {
      findings.push({
        kind: "Partial",
        subject,
        message: `is on ${formatServers(found)}, and not on ${formatServers(missingOn)}. Push it to all, or remove it.`,
      });
    }
    return findings;
  });
}

function checkSkipsMatch(snapshots: Snapshot[]): Finding[] {
  const skips = snapshots.flatMap(({ server, files }) =>
    [...listSkippedNames(files)].map((name) => ({ server, name })),
  );
  return groupSorted(skips, ({ name }) => name).flatMap(([name, found]) => {
    const others = snapshots.filter(({ server }) => !found.some((skip) => skip.server === server));
    const message = `is on ${formatServers(found)}, and not on ${formatServers(others)}, which still applies ${name}. Put it on all, or on none.`;
    return others.length > 0 ? { kind: "SkipDiffers", subject: `${name}.skip`, message } : [];
  });
}

function checkUsable(manifests: ServerManifest[]): Finding[] {
  const failures = manifests.flatMap(({ server, path, addon, parseError }) => {
    const cause = parseError ?? (DNS_LABEL.test(addon) ? undefined : `"${addon}" cannot name an Addon`);
    return cause ? { server, path, cause } : [];
  });
  return groupSorted(failures, ({ path }) => path).map(([subject, found]) => ({
    kind: "Unusable",
    subject,
    message: `cannot be applied on ${formatServers(found)}: ${found[0]?.cause}. After a restart, that server applies all its files every 15 s. Fix or remove it.`,
  }));
}

function checkConflicts(manifests: ServerManifest[]): Finding[] {
  const listPaths = (some: { path: string }[]): string[] => [...new Set(some.map(({ path }) => path))].sort();
  const collisions = groupSorted(manifests, ({ addon }) => addon).flatMap(([addon, found]): Finding | [] => {
    const message = `is the Addon of both ${listPaths(found).join(" and ")}, because a name ends at its first dot. Each deletes the other's objects. Rename one.`;
    return listPaths(found).length > 1 ? { kind: "AddonCollision", subject: addon, message } : [];
  });
  const objects = manifests.flatMap(({ path, objects: own }) =>
    own.map((object) => ({ path, id: formatObjectId(object) })),
  );
  const shared = groupSorted(objects, ({ id }) => id).flatMap(([subject, found]): Finding | [] =>
    listPaths(found).length > 1
      ? { kind: "ObjectInTwoFiles", subject, message: `is in both ${listPaths(found).join(" and ")}. Keep it in one.` }
      : [],
  );
  return [...collisions, ...shared];
}
