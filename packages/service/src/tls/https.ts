import { createServer, type Server } from "node:https";
import type { Duplex } from "node:stream";
import { UsageError } from "@nodeyard/config";
import { isConflict, repeat } from "@nodeyard/kube";
import { getErrorMessage } from "@nodeyard/types";
import type { Express } from "express";
import { drain, getMessageClasses, listen, prepareToCloseClients } from "../http.ts";
import type { Service } from "../service.ts";
import type { CertificateSource, ServingCertificate } from "./certificate-source.ts";

export interface HttpsOptions {
  certificate: CertificateSource;
  onCertificate?: (certificate: ServingCertificate) => void;
  /** Asks clients for a certificate, and checks it against these CAs. One without is still served. */
  clientAuthorities?: () => string | undefined;
  /** What must be done before the first connection is taken. */
  after?: (signal: AbortSignal) => Promise<void>;
}

const RETRY_MS = 500;

/** Serves on `--port` from the moment that there is a certificate, and follows that certificate as it is renewed. */
export function serveHttps(service: Service, app: Express, options: HttpsOptions): Server {
  const { flags, log } = service;
  const clients = { requestCert: !!options.clientAuthorities, rejectUnauthorized: false };
  const server = createServer({ ...getMessageClasses(app), ...clients }, app);
  const closeClients = prepareToCloseClients(server);
  let trusted: string | undefined;
  let current: ServingCertificate | undefined;

  const sockets = new Set<Duplex>();
  if (options.clientAuthorities)
    server.on("connection", (socket) => sockets.add(socket.once("close", () => sockets.delete(socket))));

  const refresh = async (): Promise<void> => {
    const next = await options.certificate.load();
    const ca = options.clientAuthorities?.();
    if (next.cert !== current?.cert || ca !== trusted) {
      // An empty list, because without one Node would trust every public CA.
      server.setSecureContext({ cert: next.cert, key: next.key, ca: ca ? [ca] : [] });
      // A client is verified only in its handshake, so the clients of a removed CA must reconnect.
      if (trusted && !ca?.includes(trusted)) for (const socket of sockets) socket.destroy();
      trusted = ca;
      log.info({}, "serving a new certificate");
    }
    if (next.cert !== current?.cert || next.caBundle !== current.caBundle) options.onCertificate?.(next);
    current = next;
    if (server.listening) return;
    await listen(server, { host: flags.bind, port: flags.port }, "--port or --bind");
    log.info({ address: server.address() }, "listening");
  };

  service.readyWhen("a serving certificate", () => server.listening);
  service.start(async (signal) => {
    await options.after?.(signal);
    let hasFailed = false;
    const getDelayMs = (): number => (hasFailed ? RETRY_MS : options.certificate.reloadMs);
    await repeat(signal, getDelayMs, async () => {
      try {
        await refresh();
        hasFailed = false;
      } catch (error) {
        if (error instanceof UsageError && !server.listening) throw error;
        if (!isConflict(error)) log.warn({ error: getErrorMessage(error) }, "cannot load the certificate, retrying");
        hasFailed = true;
      }
    });
    await closeClients();
    await drain(server);
  });
  return server;
}
