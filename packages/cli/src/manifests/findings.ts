import { DNS_LABEL } from "@nodeyard/types";
import {
  computeChecksum,
  formatObjectId,
  isSkipFile,
  listSkippedNames,
  type Manifest,
  parseManifests,
} from "./addons.ts";
import { checkChartConfigs } from "./chart-configs.ts";
import { groupBy } from "./group-by.ts";
import { areEquivalent, isRewritten } from "./rewriting.ts";
import type { Files } from "./server.ts";

export interface Snapshot {
  server: string;
  files: Files;
}

export interface Finding {
  kind:
    | "Differs"
    | "Partial"
    | "SkipDiffers"
    | "AddonCollision"
    | "ObjectInTwoFiles"
    | "ConfigWithoutChart"
    | "UnsafeConfig"
    | "Unusable"
    | "NotLive"
    | "ChartStuck";
  subject: string;
  /** The cause and the mend. */
  message: string;
}

export type ServerManifest = Manifest & { server: string };

export function listServerManifests(snapshots: Snapshot[]): ServerManifest[] {
  return snapshots.flatMap(({ server, files }) => parseManifests(files).map((manifest) => ({ ...manifest, server })));
}

export function formatServers(items: { server: string }[]): string {
  return [...new Set(items.map(({ server }) => server))].join(", ");
}

/** `otherCharts` are the identities of HelmCharts that the cluster has from elsewhere. */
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

function checkFilesMatch(snapshots: Snapshot[]): Finding[] {
  const copies = snapshots.flatMap(({ server, files }) =>
    [...files].flatMap(([path, content]) =>
      isSkipFile(path) ? [] : { server, path, content, checksum: computeChecksum(content) },
    ),
  );
  return groupBy(copies, ({ path }) => path).flatMap(([subject, found]) => {
    const findings: Finding[] = [];
    const versions = groupBy(found, ({ checksum }) => checksum).map(
      ([checksum, same]) => `${checksum.slice(0, 8)} on ${formatServers(same)}`,
    );
    const differing = found.filter((one) => found.some((other) => !areEquivalent(one.content, other.content)));
    if (differing.length > 0) {
      const hint = differing.every(({ content }) => isRewritten(content))
        ? " RKE2 writes the global values under spec.set: if those differ, make the servers' configs alike."
        : "";
      findings.push({
        kind: "Differs",
        subject,
        message: `differs: ${versions.join("; ")}. The last server to apply it wins. Push one version to all.${hint}`,
      });
    }
    const lacking = snapshots.filter(({ files }) => !files.has(subject));
    if (lacking.length > 0) {
      findings.push({
        kind: "Partial",
        subject,
        message: `is on ${formatServers(found)}, and not on ${formatServers(lacking)}. Push it to all, or remove it.`,
      });
    }
    return findings;
  });
}

function checkSkipsMatch(snapshots: Snapshot[]): Finding[] {
  const skips = snapshots.flatMap(({ server, files }) =>
    [...listSkippedNames(files)].map((name) => ({ server, name })),
  );
  return groupBy(skips, ({ name }) => name).flatMap(([name, found]) => {
    const others = snapshots.filter(({ server }) => !found.some((skip) => skip.server === server));
    const message = `is on ${formatServers(found)}, and not on ${formatServers(others)}, which still applies ${name}. Put it on all, or on none.`;
    return others.length > 0 ? { kind: "SkipDiffers", subject: `${name}.skip`, message } : [];
  });
}

function checkUsable(manifests: ServerManifest[]): Finding[] {
  const defects = manifests.flatMap(({ server, path, addon, parseError }) => {
    const cause = parseError ?? (DNS_LABEL.test(addon) ? undefined : `"${addon}" cannot name an Addon`);
    return cause ? { server, path, cause } : [];
  });
  return groupBy(defects, ({ path }) => path).map(([subject, found]) => ({
    kind: "Unusable",
    subject,
    message: `cannot be applied on ${formatServers(found)}: ${found[0]?.cause}. After a restart, that server applies all its files every 15 s. Mend or remove it.`,
  }));
}

function checkConflicts(manifests: ServerManifest[]): Finding[] {
  const listPaths = (some: { path: string }[]): string[] => [...new Set(some.map(({ path }) => path))].sort();
  const collisions = groupBy(manifests, ({ addon }) => addon).flatMap(([addon, found]): Finding | [] => {
    const message = `is the Addon of both ${listPaths(found).join(" and ")}, because a name ends at its first dot. Each deletes the other's objects. Rename one.`;
    return listPaths(found).length > 1 ? { kind: "AddonCollision", subject: addon, message } : [];
  });
  const objects = manifests.flatMap(({ path, objects: own }) =>
    own.map((object) => ({ path, identity: formatObjectId(object) })),
  );
  const shared = groupBy(objects, ({ identity }) => identity).flatMap(([subject, found]): Finding | [] =>
    listPaths(found).length > 1
      ? { kind: "ObjectInTwoFiles", subject, message: `is in both ${listPaths(found).join(" and ")}. Keep it in one.` }
      : [],
  );
  return [...collisions, ...shared];
}
