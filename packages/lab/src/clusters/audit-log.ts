import { readFileSync, truncateSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { Flags } from "./command.ts";

export interface AuditEvent {
  verb: string;
  requestURI: string;
  userAgent: string;
  responseStatus?: { code: number };
  requestReceivedTimestamp: string;
  stageTimestamp: string;
}

export interface AuditLog {
  apiServerFlags: Flags;
  listEvents(userAgent: string): AuditEvent[];
  clear(): void;
}

const EVERYTHING = [
  { level: "Metadata", verbs: ["watch"], omitStages: ["RequestReceived", "ResponseComplete"] },
  { level: "Metadata", omitStages: ["RequestReceived"] },
];

export const NODE_WRITES = [
  {
    level: "Metadata",
    verbs: ["create", "update", "patch", "delete"],
    resources: [{ group: "", resources: ["nodes", "nodes/status"] }],
    omitStages: ["RequestReceived"],
  },
];

/** The API server's own record of its requests. A watch appears when it starts. */
export function createAuditLog({ directory }: { directory: string }, rules: object[] = EVERYTHING): AuditLog {
  const [policy, log] = [join(directory, "audit-policy.json"), join(directory, "audit.log")];
  writeFileSync(policy, JSON.stringify({ apiVersion: "audit.k8s.io/v1", kind: "Policy", rules }));
  return {
    // By default it starts a new file after 100 MB, which would lose events and break `clear`.
    apiServerFlags: { "audit-policy-file": policy, "audit-log-path": log, "audit-log-maxsize": "100000" },
    listEvents: (userAgent) =>
      readFileSync(log, "utf8")
        .split("\n")
        .filter((line) => line.includes(`"userAgent":"${userAgent}"`) && line.endsWith("}"))
        .map((line) => JSON.parse(line) as AuditEvent),
    clear: () => truncateSync(log),
  };
}
