import type { IncomingMessage } from "node:http";
import { json } from "node:stream/consumers";
import type { Hypervisor, Machine, MachineSpec } from "../machines/machine.ts";

export interface Call {
  method: string;
  /** Such as `machines/worker-1` or `networks/team-a`. */
  path: string;
}

/** A stand-in for a cloud's API, for the examples. `PUT` makes what a path names, `GET` finds it, and `DELETE` removes it. */
export class MachineApiStandIn {
  url = "";
  /** By path. Machines are lab machines, and anything else is only a name. */
  readonly resources = new Map<string, Machine | undefined>();
  readonly calls: Call[] = [];
  /** A machine that is made while this is set exists, and never boots. */
  staysOff = false;
  /** A text refuses the call with that error. */
  before?: (call: Call, body: Partial<MachineSpec> & { type?: string }) => string | undefined;
  /** The answer waits for it, although the call has had its effect. */
  after?: (call: Call) => Promise<void>;

  constructor(private readonly hypervisor: Hypervisor) {}

  async answer(request: IncomingMessage): Promise<{ status: number; body: string }> {
    const call = { method: request.method ?? "", path: request.url?.slice(1) ?? "" };
    const body = call.method === "PUT" ? ((await json(request)) as MachineSpec) : undefined;
    this.calls.push(call);
    const refusal = this.before?.(call, body ?? {});
    if (refusal) return { status: 403, body: refusal };

    if (call.method === "GET")
      return this.resources.has(call.path) ? { status: 200, body: "" } : { status: 404, body: "NoSuchMachine" };
    if (!body) {
      await this.resources.get(call.path)?.destroy();
      this.resources.delete(call.path);
    } else if (!this.resources.has(call.path)) {
      const [kind, name = ""] = call.path.split("/");
      const boots = kind === "machines" && !this.staysOff;
      this.resources.set(call.path, boots ? await this.hypervisor.boot({ ...body, name }) : undefined);
    }
    await this.after?.(call);
    return { status: 200, body: "" };
  }
}
