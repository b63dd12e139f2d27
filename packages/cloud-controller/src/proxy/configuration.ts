import { isIPv4 } from "node:net";
import type { Listener } from "../nginx/plan.ts";

export interface NginxOptions {
  directory: string;
  workers: number;
  streamModule?: string;
}

/** The listeners, each with its targets, as NGINX's `stream` blocks. They must have passed the plan's schema. */
export function renderServers(listeners: Listener[], defaultTargets: string[]): string {
  return listeners.map((listener) => renderServer(listener, listener.targets ?? defaultTargets)).join("");
}

function renderServer(
  { protocol, port, nodePort, sourceRanges, isSticky, usesProxyProtocol }: Listener,
  targets: string[],
): string {
  const name = `${protocol.toLowerCase()}_${port}`;
  const upstream = [
    ...(isSticky ? ["hash $remote_addr consistent"] : []),
    // NGINX wants at least one.
    ...(targets.length > 0
      ? targets.map((address) => `server ${address}:${nodePort} max_fails=2 fail_timeout=2s`)
      : ["server 127.0.0.1:1 down"]),
  ];
  const allowed = sourceRanges.flatMap(buildAllowRule);
  const server = [
    // With reuseport, the datagrams of one client stay with one worker, and so with one target.
    ...(protocol === "UDP"
      ? [`listen ${port} udp reuseport`, "proxy_timeout 30s"]
      : [`listen ${port} backlog=4096 so_keepalive=on`, "proxy_timeout 1h"]),
    ...(sourceRanges.length > 0 ? [...allowed, "deny all"] : []),
    // With no other node to try, it is better to wait for a kube-proxy that is behind.
    ...(targets.length === 1 ? ["proxy_connect_timeout 20s"] : []),
    ...(usesProxyProtocol ? ["proxy_protocol on"] : []),
    `proxy_pass ${name}`,
  ];
  const block = (header: string, lines: string[]): string =>
    `  ${header} {\n${lines.map((line) => `    ${line};\n`).join("")}  }\n`;
  return block(`upstream ${name}`, upstream) + block("server", server);
}

/**
 * With the host bits cleared, because NGINX warns of each such range, and thousands of warnings fail its check. It cannot
 * parse 255.255.255.255 at all, and no client has that address.
 */
function buildAllowRule(range: string): string[] {
  const [address = "", length] = range.split("/");
  if (!isIPv4(address)) return [];
  const bits = Number(length);
  const maskOctet = (octet: string, index: number): number =>
    Number(octet) & (0xff00 >> Math.min(8, Math.max(0, bits - 8 * index)));
  const network = address.split(".").map(maskOctet).join(".");
  return network === "255.255.255.255" ? [] : [`allow ${network}/${bits}`];
}

/** The socket `version` answers with `version`, which shows when a reload has taken effect. */
export function renderConfiguration(
  { directory, workers, streamModule }: NginxOptions,
  servers: string,
  version: string,
): string {
  return `${streamModule ? `load_module ${JSON.stringify(streamModule)};\n` : ""}daemon off;
worker_processes ${workers};
pid nginx.pid;
error_log stderr error;
events {
  worker_connections 16384;
}
stream {
  # A node that has just died answers nothing, and the next one is tried.
  proxy_connect_timeout 2s;
  proxy_half_close on;
  server {
    listen ${JSON.stringify(`unix:${directory}/version`)};
    return ${version};
  }
${servers}}
`;
}
