import type { IncomingMessage } from "node:http";
import { json } from "node:stream/consumers";

interface Instance {
  name: string;
  status: string;
  scheduling?: object;
}

type Reply = { status: number; body: string };

const ROUTE = /^\/compute\/v1\/(projects\/[\w-]+\/(?:zones\/[\w-]+|global))(?:\/(\w+)\/?([\w-]*))?$/;
const API = "https://www.googleapis.com/compute/v1";

/** A stand-in for the part of Google's Compute API with which its OpenTofu plugin manages an instance. Nothing boots. */
export class ComputeApiStandIn {
  /** By name. A test stops one by setting its status to TERMINATED. */
  readonly instances = new Map<string, Instance>();
  /** The properties of instance templates, by name. One of any other name exists too, and sets nothing. */
  readonly templates = new Map<string, object>();
  /** The names of the instances about which every call gets a 403. */
  readonly forbidden = new Set<string>();
  /** Each as its method and the instance's name, but for reads. */
  readonly writes: string[] = [];
  /** Each as the instance's name and the status that was returned. */
  readonly reads: string[] = [];

  async answer(request: IncomingMessage): Promise<Reply> {
    const { method = "" } = request;
    const [, scope = "", kind, name = ""] = ROUTE.exec(request.url?.split("?")[0] ?? "") ?? [];
    if (!scope || this.forbidden.has(name)) return buildError(403, "forbidden", "Required permission is missing");
    const [zone, selfLink] = [`${API}/${scope}`, `${API}/${scope}/${kind}/${name}`];
    const operation = buildReply({ kind: "compute#operation", name: "operation-1", status: "DONE", zone });
    if (!kind) return buildReply({ name: scope.split("/").at(-1), selfLink: zone });
    if (kind === "operations") return operation;
    if (kind === "instanceTemplates")
      return buildReply({ name, selfLink, properties: { scheduling: {}, ...this.templates.get(name) } });
    if (kind !== "instances") return buildError(404, "notFound", `The resource '${selfLink}' was not found`);

    if (method === "POST" && !name) {
      const created = (await json(request)) as Instance;
      const scheduling = { provisioningModel: "STANDARD", preemptible: false, ...created.scheduling };
      const defaults = { id: "1", metadata: {}, scheduling, machineType: `${zone}/machineTypes/e2-small` };
      this.instances.set(created.name, { ...created, ...defaults, status: "RUNNING" });
      this.writes.push(`${method} ${created.name}`);
      return operation;
    }
    const instance = this.instances.get(name);
    if (!instance) return buildError(404, "notFound", `The resource '${selfLink}' was not found`);
    if (method === "GET") {
      this.reads.push(`${name} ${instance.status}`);
      return buildReply({ ...instance, zone, selfLink });
    }
    this.writes.push(`${method} ${name}`);
    if (method === "DELETE") this.instances.delete(name);
    return operation;
  }
}

function buildReply(body: object): Reply {
  return { status: 200, body: JSON.stringify(body) };
}

function buildError(code: number, reason: string, message: string): Reply {
  return {
    status: code,
    body: JSON.stringify({ error: { code, message, errors: [{ domain: "global", reason, message }] } }),
  };
}
