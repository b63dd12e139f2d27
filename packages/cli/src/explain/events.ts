import type { Client } from "@nodeyard/kube";
import { type Event, Events, type KubeObject } from "@nodeyard/types";

export function getEventTime(event: Event): string {
  return event.series?.lastObservedTime ?? event.lastTimestamp ?? event.eventTime ?? "";
}

export function getReporter({ source, reportingComponent }: Event): string | undefined {
  return source?.component || reportingComponent;
}

export function sortNewestFirst(events: Event[]): Event[] {
  const getMs = (event: Event): number => Date.parse(getEventTime(event)) || 0;
  return events.toSorted((a, b) => getMs(b) - getMs(a));
}

/** Newest first. */
export async function listEvents(client: Client, { metadata: { namespace, uid } }: KubeObject): Promise<Event[]> {
  return sortNewestFirst(await client.list(Events, { namespace, fieldSelector: `involvedObject.uid=${uid}` }));
}

/** Ends another program's message with a full stop, so that a sentence can follow. */
export function toSentence(message = ""): string {
  return message.trim().replace(/[^.]$/, "$&.");
}
