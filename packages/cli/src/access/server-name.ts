import { X509Certificate } from "node:crypto";
import { once } from "node:events";
import type { IncomingMessage } from "node:http";
import { request } from "node:https";
import { isIP } from "node:net";
import type { TLSSocket } from "node:tls";
import type { Client } from "@nodeyard/kube";

/**
 * The `tls-server-name` with which the server that the client reaches passes the check at `address` too. There is none
 * if its certificate has that host already, because an ingress in front of it routes by the name that is asked for.
 */
export async function findServerName(client: Client, address: string): Promise<string | undefined> {
  const { server, tls } = await client.route();
  if (tls.servername || !tls.rejectUnauthorized) return tls.servername;
  return chooseServerName(await fetchCertificate(client), {
    known: parseHostname(server),
    wanted: parseHostname(address),
  });
}

export function chooseServerName(
  certificate: X509Certificate,
  { known, wanted }: { known: string; wanted: string },
): string | undefined {
  if (isIP(wanted) ? certificate.checkIP(wanted) : certificate.checkHost(wanted)) return undefined;
  if (!isIP(known)) return known;
  // TLS has no place for an IP address in the name that a client asks for.
  const [, first] = /(?:^|, )DNS:([\w.-]+)(?=,|$)/.exec(certificate.subjectAltName ?? "") ?? [];
  return certificate.checkHost("localhost") ?? first ?? known;
}

function parseHostname(url: string): string {
  return new URL(url).hostname.replace(/^\[|]$/g, "");
}

async function fetchCertificate(client: Client): Promise<X509Certificate> {
  // The agent for watches is unused here, and so resumes no session, in which the server would show no certificate.
  const { server, tls, watches: agent } = await client.route();
  const outgoing = request(`${server}/version`, { ...tls, agent, signal: AbortSignal.timeout(30_000) });
  const [response] = (await once(outgoing.end(), "response")) as [IncomingMessage];
  const { raw } = (response.socket as TLSSocket).getPeerCertificate();
  response.destroy();
  return new X509Certificate(raw);
}
