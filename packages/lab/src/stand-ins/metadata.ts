// The instance metadata of AWS, GCP or Azure, as far as a spot notice needs it. The replies follow amazon-ec2-metadata-mock
// with IMDSv2 required, Azure's manual of scheduled events, and what GCP's clients expect.
import { randomBytes, randomUUID } from "node:crypto";
import type { IncomingMessage, Server } from "node:http";
import { createHttpServer } from "../http-server.ts";

export type Cloud = "aws" | "gcp" | "azure";

interface Reply {
  status: number;
  body: string;
}

const NOT_FOUND = { status: 404, body: "<html><head><title>404 - Not Found</title></head></html>" };
const VM_NAME = "workers_1";

/** It gives every machine the same answers. */
export class MetadataStandIn {
  readonly server: Server = createHttpServer((request) => Promise.resolve(this.answer(request)));
  /** How often it has been asked for a notice in the right form, and has had none. */
  quietAnswers = 0;
  private isInterrupted = false;
  private readonly tokens = new Set<string>();

  constructor(private readonly cloud: Cloud) {}

  interrupt(): void {
    this.isInterrupted = true;
  }

  private answer(request: IncomingMessage): Reply {
    const url = new URL(request.url ?? "", "http://metadata");
    if (this.cloud === "aws") return this.answerAsAws(request, url);
    return this.cloud === "gcp" ? this.answerAsGcp(request, url) : this.answerAsAzure(request, url);
  }

  private answerAsAws({ method, headers }: IncomingMessage, { pathname }: URL): Reply {
    if (pathname === "/latest/api/token") {
      const ttl = Number(headers["x-aws-ec2-metadata-token-ttl-seconds"]);
      if (method !== "PUT" || !(ttl > 0 && ttl <= 21_600)) return { status: 400, body: "Bad Request" };
      const token = randomBytes(32).toString("base64");
      this.tokens.add(token);
      return { status: 200, body: token };
    }
    if (!this.tokens.has(String(headers["x-aws-ec2-metadata-token"]))) return { status: 401, body: "Unauthorized" };
    if (pathname !== "/latest/meta-data/spot/instance-action" || !this.hasNotice()) return NOT_FOUND;
    const time = new Date(Date.now() + 120_000).toISOString().replace(/\.\d+/, "");
    return { status: 200, body: JSON.stringify({ action: "terminate", time }, undefined, "\t") };
  }

  private answerAsGcp({ headers }: IncomingMessage, { pathname }: URL): Reply {
    if (headers["metadata-flavor"] !== "Google") return { status: 403, body: "Missing Metadata-Flavor:Google header." };
    if (pathname !== "/computeMetadata/v1/instance/preempted") return NOT_FOUND;
    return { status: 200, body: this.hasNotice() ? "TRUE" : "FALSE" };
  }

  /** There are always two events that are no notice: the machine's own maintenance, and the eviction of a neighbour. */
  private answerAsAzure({ headers }: IncomingMessage, { pathname, searchParams }: URL): Reply {
    if (headers.metadata !== "true" || !searchParams.has("api-version")) return { status: 400, body: "Bad Request" };
    if (pathname === "/metadata/instance/compute/name" && searchParams.get("format") === "text")
      return { status: 200, body: VM_NAME };
    if (pathname !== "/metadata/scheduledevents") return NOT_FOUND;
    const events = [buildEvent("Freeze", [VM_NAME]), buildEvent("Preempt", [`${VM_NAME}0`])];
    if (this.hasNotice()) events.push(buildEvent("Preempt", ["workers_0", VM_NAME]));
    return { status: 200, body: JSON.stringify({ DocumentIncarnation: events.length, Events: events }, undefined, 4) };
  }

  private hasNotice(): boolean {
    if (!this.isInterrupted) this.quietAnswers++;
    return this.isInterrupted;
  }
}

function buildEvent(type: string, resources: string[]): object {
  return {
    EventId: randomUUID().toUpperCase(),
    EventStatus: "Scheduled",
    EventType: type,
    ResourceType: "VirtualMachine",
    Resources: resources,
    NotBefore: new Date(Date.now() + 30_000).toUTCString(),
    Description: "",
    EventSource: "Platform",
    DurationInSeconds: -1,
  };
}
