import { createServer, type Server } from "node:https";
import { text } from "node:stream/consumers";
import type { TLSSocket } from "node:tls";
import { issueAuthority, issueCertificate, type KeyPair } from "@nodeyard/service";
import { getErrorMessage } from "@nodeyard/types";
import { parse, stringify } from "lossless-json";
import { getKeys, getLabExpiry, issueClientCertificate } from "../../clusters/credentials.ts";
import type { Hypervisor } from "../../machines/machine.ts";
import { LOOPBACK } from "../../ports.ts";
import { buildCategory, buildDevice, type Entity } from "./entities.ts";
import { BcmNode } from "./node.ts";

export interface BcmCall {
  service: string;
  call: string;
  args: unknown[];
}

const NO_TASK = "00000000-0000-0000-0000-000000000000";

/** Signing is slow, so a process does it once. */
let certificates: ReturnType<typeof issueCertificates> | undefined;

async function issueCertificates(): Promise<Record<"authority" | "own" | "client", KeyPair>> {
  const expires = getLabExpiry();
  const authority = await issueAuthority({ commonName: "bcm", expires, keys: getKeys("bcm") });
  const request = { commonName: "master", names: ["master", LOOPBACK], expires, keys: getKeys() };
  const [own, client] = await Promise.all([
    issueCertificate(authority, request),
    issueClientCertificate(authority, "admin"),
  ]);
  return { authority, own, client };
}

/** A stand-in for the JSON API of NVIDIA Base Command Manager. Its nodes are lab machines. */
export class BcmStandIn {
  endpoint = "";
  readonly category = buildCategory();
  readonly nodes: BcmNode[] = [];
  /** Devices that have no machine. */
  readonly others: Entity[] = [
    { ...buildDevice("head", "192.0.2.254", this.category), childType: "HeadNode", category: undefined },
  ];
  readonly calls: BcmCall[] = [];
  /** Whatever it returns is the reply, and the call then has no effect. */
  before?: (call: BcmCall) => unknown;
  /** The reply waits for it, although the call has had its effect. If it throws, the connection is cut. */
  after?: (call: BcmCall) => unknown;

  private constructor(
    private readonly hypervisor: Hypervisor,
    /** The keys of a Secret with which a client can log in. */
    readonly credentials: Record<"tls.crt" | "tls.key" | "ca.crt", string>,
  ) {}

  static async start(lab: Hypervisor & { expose(server: Server): Promise<number> }): Promise<BcmStandIn> {
    const { authority, own, client } = await (certificates ??= issueCertificates());
    const standIn = new BcmStandIn(lab, { "tls.crt": client.cert, "tls.key": client.key, "ca.crt": authority.cert });
    standIn.endpoint = `https://${LOOPBACK}:${await lab.expose(standIn.createServer(own, authority))}`;
    return standIn;
  }

  /** It is on, and has booted once. */
  async addNode(name: string, authorizedKey: string): Promise<BcmNode> {
    const spec = { name, resources: { cpu: 2, memory: "4Gi" }, authorizedKey };
    const node = new BcmNode(this.hypervisor, spec, this.category);
    this.nodes.push(node);
    await node.setPower(true);
    return node;
  }

  /** The calls that change something, such as `updateDevice` or `OFF`. */
  listWrites(): string[] {
    return this.calls
      .filter(({ call }) => !call.startsWith("get"))
      .map(({ call, args }) => (args[0] as { operation?: string } | undefined)?.operation ?? call);
  }

  private createServer(own: KeyPair, authority: KeyPair): Server {
    const options = { ...own, ca: authority.cert, requestCert: true, rejectUnauthorized: false };
    return createServer(options, (request, response) => {
      const answer = async (): Promise<unknown> => {
        const call = parse(await text(request)) as BcmCall;
        if (!(request.socket as TLSSocket).authorized)
          return { errormessage: `Your certificate (profile:) does not allow access to CMDevice::${call.call}\n` };
        this.calls.push(call);
        const reply = (await this.before?.(call)) ?? (await this.answer(call));
        await this.after?.(call);
        return reply;
      };
      if (request.method !== "POST" || request.url !== "/json") return void response.writeHead(404).end();
      answer().then(
        (reply) => response.end(stringify(reply)),
        (error) => response.destroy(new Error(getErrorMessage(error))),
      );
    });
  }

  private answer({ service, call, args: [first] }: BcmCall): unknown {
    if (service !== "cmdevice") return { errormessage: `No such service: '${service}'\n` };
    const devices = [...this.others, ...this.nodes.map(({ device }) => device)];
    switch (call) {
      case "getDevices":
        return devices;
      case "getDevice":
        return devices.find(({ hostname, uuid }) => hostname === first || uuid === first) ?? null;
      case "getCategories":
        return [this.category];
      case "updateDevice":
        return this.updateDevice(first as Entity);
      case "powerOperation":
        return this.operatePower(first as { devices?: string[]; operation: string });
      default:
        return { errormessage: `No such call: '${call}'\n` };
    }
  }

  /** The last write wins, whatever the writer had read. */
  private updateDevice(device: Entity): object {
    const node = this.nodes.find((each) => each.device.uuid === device.uuid);
    if (!device.partition) return buildOutcome(["NOT_NULL", "partition", "partition is required"]);
    if (!node) return buildOutcome(["BAD_VALUE", "uuid", "invalid UUID"]);
    node.device = device;
    return buildOutcome();
  }

  /** No reply to it has been recorded, so it answers as an update does. With no devices it reports success. */
  private async operatePower({ devices = [], operation }: { devices?: string[]; operation: string }): Promise<object> {
    for (const node of this.nodes.filter(({ device }) => devices.includes(device.uuid))) {
      if (node.device.powerControl === "none") return buildOutcome(["BAD_VALUE", "powerControl", "no power control"]);
      if (operation !== "ON") await node.setPower(false);
      if (operation !== "OFF") await node.setPower(true);
    }
    return buildOutcome();
  }
}

function buildOutcome(...problems: [code: string, field: string, message: string][]): object {
  const validation = problems.map(([code, field, message]) => ({
    baseType: "Validation",
    error_code: code,
    field,
    message,
    severity: "ERROR",
  }));
  return { success: problems.length === 0, task_uuid: NO_TASK, updated_entity: null, validation };
}
