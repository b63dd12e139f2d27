// Which server's copy of each file the cluster runs.
import type { KubeObject } from "@nodeyard/types";
import type { Finding } from "./finding.ts";
import { areEquivalent } from "./rewriting.ts";
import { formatServers, groupSorted, listServerManifests, type Snapshot } from "./snapshot.ts";

/** Its checksum is the SHA-256 of the file that was last applied. */
export type Addon = KubeObject & { spec?: { source?: string; checksum?: string } };

export interface LiveVersion {
  path: string;
  /** Those whose copy was the last to be applied. */
  servers: string[];
}

export function checkLiveVersions(
  snapshots: Snapshot[],
  addons: Addon[],
): { versions: LiveVersion[]; findings: Finding[] } {
  const versions: LiveVersion[] = [];
  const findings: Finding[] = [];
  for (const [path, copies] of groupSorted(listServerManifests(snapshots), (manifest) => manifest.path)) {
    const checksum = addons.find(({ metadata }) => metadata.name === copies[0]?.addon)?.spec?.checksum;
    const applied = copies.find((copy) => copy.checksum === checksum);
    const servers = copies
      .filter(({ content }) => applied && areEquivalent(content, applied.content))
      .map(({ server }) => server);
    versions.push({ path, servers });
    if (servers.length > 0) continue;
    const cause = checksum ? `is live in a version that is not on ${formatServers(copies)}` : "has never been applied";
    findings.push({
      kind: "NotLive",
      subject: path,
      message: `${cause}. Wait 15 s, and then see its Addon's events, or look for another server.`,
    });
  }
  return { versions, findings };
}

/** One line for each file that has a finding, and is live as some server has it. */
export function describeLiveVersions(versions: LiveVersion[], findings: Finding[]): string[] {
  return versions
    .filter(({ path, servers }) => servers.length > 0 && findings.some(({ subject }) => subject === path))
    .map(({ path, servers }) => `${path} is live as on ${servers.join(", ")}.`);
}
