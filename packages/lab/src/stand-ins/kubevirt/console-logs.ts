// The log of a launcher pod's container guest-console-log. Clients read it as any pod's log, through the real API server.
import { appendFile, readdir } from "node:fs/promises";
import type { IncomingMessage, ServerResponse } from "node:http";
import { createServer } from "node:https";
import { join } from "node:path";
import { type Client, repeat } from "@nodeyard/kube";
import { issueAuthority } from "@nodeyard/service";
import { getErrorMessage, type Node, Nodes, type Pod, toKey } from "@nodeyard/types";
import { getKeys, getLabExpiry } from "../../clusters/credentials.ts";
import { KEEP_CONNECTIONS } from "../../http-server.ts";
import { LAB_KUBELET_ADDRESS, SIMULATED_OS } from "../../machines/machine.ts";
import { LOOPBACK } from "../../ports.ts";
import type { Supervisor } from "../../supervisor/supervisor.ts";
import type { Guests } from "./guests.ts";
import { CONSOLE_CONTAINER, CREATED_BY } from "./launcher.ts";

export type ConsoleHost = Pick<Supervisor, "directory" | "expose">;

const COPY_MS = 500;

export class ConsoleLogs {
  /** By the key of a launcher pod. */
  private readonly lines = new Map<string, string[]>();
  /** By the UID of an instance: how much of its console has been logged. A migration's target logs only what follows. */
  private readonly offsets = new Map<string, number>();
  private port?: Promise<number>;

  constructor(
    private readonly client: Client,
    private readonly lab: ConsoleHost,
    private readonly guests: Guests,
  ) {}

  /** A simulated host has no kubelet's port, so the API server is sent to this process. */
  async serveFor({ metadata, status }: Node): Promise<void> {
    const { addresses = [], nodeInfo } = status ?? {};
    if (nodeInfo?.osImage !== SIMULATED_OS || addresses.some(({ type }) => type === LAB_KUBELET_ADDRESS)) return;
    const route = {
      addresses: [...addresses, { type: LAB_KUBELET_ADDRESS, address: LOOPBACK }],
      daemonEndpoints: { kubeletEndpoint: { Port: await (this.port ??= this.listen()) } },
    };
    await this.client.patch(Nodes, metadata, { status: route }, { subresource: "status" });
  }

  /** As virt-tail does, it follows each console, and logs a line once it is whole. */
  run(listLaunchers: () => Pod[], signal: AbortSignal): Promise<void> {
    return repeat(signal, COPY_MS, async () => {
      for (const pod of listLaunchers()) await this.copy(pod).catch(getErrorMessage);
    });
  }

  private async copy(pod: Pod): Promise<void> {
    const { namespace, labels, ownerReferences } = pod.metadata;
    if (pod.status?.phase !== "Running" || pod.spec?.containers[0]?.name !== CONSOLE_CONTAINER) return;
    const instance = labels?.[CREATED_BY] ?? "";
    const offset = this.offsets.get(instance) ?? 0;
    const text = await this.guests.readConsole({ namespace, name: ownerReferences?.[0]?.name ?? "" });
    const lines = text.split("\n").slice(offset, -1);
    if (lines.length === 0) return;
    await this.appendOnRealHost(pod, lines);
    this.offsets.set(instance, offset + lines.length);
    this.lines.set(toKey(pod.metadata), [...(this.lines.get(toKey(pod.metadata)) ?? []), ...lines]);
  }

  /** A real kubelet serves the file in which the runtime keeps a container's output. */
  private async appendOnRealHost({ metadata, spec }: Pod, lines: string[]): Promise<void> {
    const machines = join(this.lab.directory, "machines");
    const host = (await readdir(machines).catch(() => [])).find((name) => name.replace(/^\d+-/, "") === spec?.nodeName);
    if (!host) return;
    const pod = [metadata.namespace, metadata.name, metadata.uid].join("_");
    const entries = lines.map((line) => `${new Date().toISOString()} stdout F ${line}\r\n`);
    await appendFile(join(machines, host, "disks/var/log/pods", pod, CONSOLE_CONTAINER, "0.log"), entries.join(""));
  }

  private async listen(): Promise<number> {
    const tls = await issueAuthority({ commonName: "kubelet", expires: getLabExpiry(), keys: getKeys() });
    return this.lab.expose(createServer({ ...tls, ...KEEP_CONNECTIONS }, (...call) => this.answer(...call)));
  }

  /** As a kubelet does, it takes the last lines first, and then the first bytes of those. A serial line ends in CR LF. */
  private answer(request: IncomingMessage, response: ServerResponse): void {
    const { pathname, searchParams } = new URL(request.url ?? "", "https://kubelet");
    const [, route, namespace, name = "", container] = pathname.split("/");
    if (route !== "containerLogs" || container !== CONSOLE_CONTAINER) return void response.writeHead(404).end();
    const getLimit = (parameter: string): number => Number(searchParams.get(parameter) ?? Infinity);
    const lines = (this.lines.get(toKey({ namespace, name })) ?? []).slice(-getLimit("tailLines"));
    response.end(Buffer.from(lines.map((line) => `${line}\r\n`).join("")).subarray(0, getLimit("limitBytes")));
  }
}
