import type { Client } from "@nodeyard/kube";
import { type Event, Events, type KubeObject } from "@nodeyard/types";

export interface Diagnosis {
  reason: string;
  cause: string;
  mend: string;
}

export interface Step {
  kind: string;
  name: string;
  finding: string;
}

/** The clusters, and the objects that have been passed on the way to a verdict. */
export class Trace {
  readonly steps: Step[] = [];

  constructor(
    readonly host: Client,
    readonly tenant: Client,
  ) {}

  addStep(kind: string, name: string, finding: string): void {
    this.steps.push({ kind, name, finding });
  }
}

/** nodeyard's messages give the cause, and then the mend. */
export function diagnoseStatus(
  { reason = "Unknown", message = "" }: { reason?: string; message?: string },
  otherwise: string,
): Diagnosis {
  const [cause = "", ...rest] = message.split(/(?<=\.) (?=[A-Z])/);
  return { reason, cause, mend: rest.join(" ") || otherwise };
}

/** Newest first. */
export async function listEvents(client: Client, { metadata }: KubeObject): Promise<Event[]> {
  const getEventTime = (event: Event): string =>
    event.series?.lastObservedTime ?? event.lastTimestamp ?? event.eventTime ?? "";
  const events = await client.list(Events, {
    namespace: metadata.namespace,
    fieldSelector: `involvedObject.uid=${metadata.uid}`,
  });
  return events.sort((a, b) => getEventTime(b).localeCompare(getEventTime(a)));
}
