import { groupBy } from "@nodeyard/types";
import { type Files, type Manifest, parseManifests } from "./addons.ts";

/** One server's files, as they were read. */
export interface Snapshot {
  server: string;
  files: Files;
}

export type ServerManifest = Manifest & { server: string };

export function listServerManifests(snapshots: Snapshot[]): ServerManifest[] {
  return snapshots.flatMap(({ server, files }) => parseManifests(files).map((manifest) => ({ ...manifest, server })));
}

export function formatServers(items: { server: string }[]): string {
  return [...new Set(items.map(({ server }) => server))].join(", ");
}

/** Sorted by key, so that the output is the same in whatever order the files were read. */
export function groupSorted<T>(items: T[], getKey: (item: T) => string): [string, T[]][] {
  return [...groupBy(items, getKey)].sort(([a], [b]) => (a < b ? -1 : 1));
}
