import type { IncomingMessage } from "node:http";
import type { TLSSocket } from "node:tls";
import { type Client, reviewAccess, reviewToken, type User } from "@nodeyard/kube";
import { HttpError } from "../http-error.ts";
import type { Route } from "../routes.ts";
import type { TenantIdentity } from "../tenant-identity.ts";
import { ReviewCache } from "./review-cache.ts";

/**
 * The permissions on `nodes` that a kubelet requires; any one subresource is enough. A kubelet takes the verb from the
 * HTTP method, which lets a read-only user open a shell over WebSocket. Here a stream always needs `create`.
 */
const REQUIRED_ACCESS: Record<Route["kind"], { verb: string; subresources: string[] }> = {
  summary: { verb: "get", subresources: ["stats"] },
  metrics: { verb: "get", subresources: ["metrics"] },
  pods: { verb: "get", subresources: ["pods", "proxy"] },
  runningpods: { verb: "get", subresources: ["pods", "proxy"] },
  healthz: { verb: "get", subresources: ["healthz", "proxy"] },
  containerLogs: { verb: "get", subresources: ["proxy"] },
  exec: { verb: "create", subresources: ["proxy"] },
  attach: { verb: "create", subresources: ["proxy"] },
  portForward: { verb: "create", subresources: ["proxy"] },
};

const REVIEW_OPTIONS = { timeoutMs: 10_000 };

/** Delegates authentication and authorization to the tenant's API server, as a kubelet does. */
export class Authorizer {
  private readonly tokenReviews = new ReviewCache<User | undefined>();
  private readonly accessReviews = new ReviewCache<boolean>();

  constructor(
    private readonly tenant: Client,
    private readonly identity: TenantIdentity,
  ) {}

  async authenticate({ socket, headers }: IncomingMessage): Promise<User> {
    const [, token] = /^Bearer +(\S+)$/i.exec(headers.authorization ?? "") ?? [];
    const generation = await this.identity.getGeneration();
    const caller =
      findCertificateUser(socket as TLSSocket) ??
      (token &&
        (await this.tokenReviews.get(`${generation} ${token}`, () => reviewToken(this.tenant, token, REVIEW_OPTIONS))));
    if (!caller) throw new HttpError(401, "Unauthorized: send a token or a client certificate of the tenant cluster.");
    return caller;
  }

  async authorize(user: User, kind: Route["kind"], nodeName: string): Promise<void> {
    const { verb, subresources } = REQUIRED_ACCESS[kind];
    const generation = await this.identity.getGeneration();
    for (const subresource of subresources) {
      const access = {
        user,
        resourceAttributes: { verb, version: "v1", resource: "nodes", subresource, name: nodeName },
      };
      const key = JSON.stringify([generation, access]);
      if (await this.accessReviews.get(key, () => reviewAccess(this.tenant, access, REVIEW_OPTIONS))) return;
    }
    throw new HttpError(
      403,
      `Forbidden: ${user.username} needs permission to ${verb} nodes/${subresources.join(" or nodes/")} in the tenant.`,
    );
  }
}

function findCertificateUser(socket: TLSSocket): User | undefined {
  if (!socket.authorized) return undefined;
  const { subject, valid_to: validTo } = socket.getPeerCertificate() as {
    subject?: Record<string, string | string[]>;
    valid_to?: string;
  };
  // A connection can outlive the certificate that opened it.
  if (typeof subject?.CN !== "string" || !(Date.parse(validTo ?? "") > Date.now())) return undefined;
  return { username: subject.CN, groups: [subject.O ?? [], "system:authenticated"].flat() };
}
