import { once } from "node:events";
import type { IncomingMessage } from "node:http";
import { request } from "node:https";
import { text } from "node:stream/consumers";
import { isDeepStrictEqual } from "node:util";
import { stringify } from "lossless-json";
import type { BcmAccess } from "../hosts/record.ts";
import { HostError } from "../ssh/host-error.ts";
import type { Credentials } from "./credentials.ts";
import { type Category, type Device, isUuid } from "./device.ts";
import { parseReply } from "./replies.ts";

/** A power operation waits for the BMC. */
const TIMEOUT_MS = 120_000;

/** The calls of the service `cmdevice` that are used. None is retried here, because the next reconcile reads the state anew. */
export class BcmClient {
  constructor(
    private readonly access: Pick<BcmAccess, "endpoint" | "serverName">,
    private readonly credentials: Credentials,
    private readonly signal: AbortSignal,
  ) {}

  async getDevice(name: string): Promise<Device | undefined> {
    return ((await this.call("getDevice", [name])) as Device | null) ?? undefined;
  }

  async getCategory({ category }: Device): Promise<Category | undefined> {
    const all = await this.call("getCategories", []);
    return Array.isArray(all) ? (all as Category[]).find(({ uuid }) => uuid === category) : undefined;
  }

  /** BCM has no partial update and no compare-and-swap. So `device` must have just been read, and is read back. */
  async updateDevice(device: Device, changes: Partial<Device>): Promise<Device> {
    await this.call("updateDevice", [{ ...device, ...changes }]);
    const stored = await this.getDevice(device.hostname);
    const lost = Object.entries({ ...changes, uuid: device.uuid })
      .filter(([field, value]) => !isDeepStrictEqual(stored?.[field as keyof Device], value))
      .map(([field]) => field);
    if (stored && lost.length === 0) return stored;
    throw new HostError(
      "UpdateLost",
      `BCM has accepted an update, and not kept ${lost.join(", ")}. Check what else writes to this device.`,
    );
  }

  /** Unlike RESET and CYCLE, these two can be repeated without harm. */
  async setPower({ uuid }: Device, operation: "ON" | "OFF"): Promise<void> {
    // What BCM does with an operation that names no device is not known.
    if (!isUuid(uuid)) throw new Error("a power operation needs the UUID of one device");
    await this.call("powerOperation", [
      { baseType: "PowerOperation", devices: [uuid], operation, force: false, wait: true },
    ]);
  }

  private async call(call: string, args: unknown[]): Promise<unknown> {
    const { endpoint, serverName } = this.access;
    const body = stringify({ service: "cmdevice", call, args }) ?? "";
    const send = async (): Promise<[number | undefined, string]> => {
      const sent = request(new URL("/json", endpoint), {
        ...this.credentials,
        method: "POST",
        headers: { "Content-Type": "application/json" },
        ...(serverName && { servername: serverName }),
        rejectUnauthorized: true,
        agent: false,
        timeout: TIMEOUT_MS,
        signal: this.signal,
      });
      sent.on("timeout", () => sent.destroy(Object.assign(new Error(), { code: "ETIMEDOUT" })));
      // An error after the response has begun also ends the response.
      sent.on("error", () => undefined);
      const [response] = (await once(sent.end(body), "response")) as [IncomingMessage];
      return [response.statusCode, await text(response)];
    };
    const [status, reply] = await send().catch((error: unknown) => {
      this.signal.throwIfAborted();
      throw explainFailure(endpoint, (error as NodeJS.ErrnoException).code);
    });
    return parseReply(call, status, reply);
  }
}

/** Only the code is quoted, so that nothing of a key can reach a status. */
function explainFailure(endpoint: string, code = "no code"): HostError {
  if (code.startsWith("ERR_OSSL"))
    return new HostError("CredentialsInvalid", `tls.crt and tls.key cannot be used (${code}). Give a pair, as PEM.`);
  if (/^(?!ERR_SSL).*(CERT|SIGNATURE)/.test(code)) {
    return new HostError(
      "BcmNotTrusted",
      `the certificate of ${endpoint} is not trusted (${code}). Put its CA into the Secret's ca.crt, and its name into serverName.`,
    );
  }
  return new HostError(
    "BcmUnreachable",
    `BCM at ${endpoint} cannot be reached (${code}). Check the endpoint, the client certificate and networkPolicy.egress.`,
  );
}
