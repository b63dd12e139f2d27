import { createHash } from "node:crypto";
import { type Event, Events, formatTimestamp, getErrorMessage, type KubeObject, type Resource } from "@nodeyard/types";
import type { Client } from "./client.ts";
import { isConflict } from "./errors.ts";
import type { Log } from "./log.ts";

export interface EventDetails {
  type: "Normal" | "Warning";
  reason: string;
  message: string;
}

const MAX_MESSAGE_LENGTH = 1024;

/** Writes Events. A repeated one is counted, not stored again. */
export class EventRecorder {
  constructor(
    private readonly client: Client,
    private readonly component: string,
    private readonly log: Log,
  ) {}

  /** Never rejects: a lost Event must not stop the work that it describes. */
  async record<T extends KubeObject>(resource: Resource<T>, object: T, details: EventDetails): Promise<void> {
    const { name, namespace, uid } = object.metadata;
    const digest = createHash("sha256").update([uid, details.reason, details.message].join("\n")).digest("hex");
    const metadata = {
      namespace: namespace ?? "default",
      name: `${name.slice(0, 200).replace(/[^a-z0-9]+$/, "")}.${digest.slice(0, 16)}`,
    };
    const now = formatTimestamp(new Date());
    const event: Event = {
      ...details,
      metadata,
      message: details.message.slice(0, MAX_MESSAGE_LENGTH),
      involvedObject: { apiVersion: resource.apiVersion, kind: resource.kind, name, namespace, uid },
      source: { component: this.component },
      firstTimestamp: now,
      lastTimestamp: now,
      count: 1,
    };
    try {
      const stored = await this.client
        .create(Events, event)
        .catch((error: unknown) => (isConflict(error) ? undefined : Promise.reject(error)));
      const earlier = stored ? undefined : await this.client.get(Events, metadata);
      if (earlier) await this.client.patch(Events, metadata, { count: (earlier.count ?? 1) + 1, lastTimestamp: now });
    } catch (error) {
      this.log.warn({ object: name, reason: details.reason, error: getErrorMessage(error) }, "cannot record an event");
    }
  }
}
