// Reviews, which an API server answers without storing anything: who holds a token, and what a user may do.
import type { CallOptions, Client } from "./client.ts";

export interface User {
  username: string;
  uid?: string;
  groups?: string[];
  extra?: Record<string, string[]>;
}

export interface Access {
  user: User;
  resourceAttributes: Record<string, string>;
}

/** Undefined if the cluster does not know the token. */
export async function reviewToken(client: Client, token: string, call?: CallOptions): Promise<User | undefined> {
  type TokenReviewStatus = { authenticated?: boolean; user?: User };
  const status = await review<TokenReviewStatus>(client, "authentication.k8s.io/v1/tokenreviews", { token }, call);
  return status.authenticated ? status.user : undefined;
}

export async function reviewAccess(client: Client, access: Access, call?: CallOptions): Promise<boolean> {
  const { username: user, ...identity } = access.user;
  const spec = { user, ...identity, resourceAttributes: access.resourceAttributes };
  return (await review<{ allowed: boolean }>(client, "authorization.k8s.io/v1/subjectaccessreviews", spec, call))
    .allowed;
}

async function review<Status>(client: Client, resource: string, spec: object, call?: CallOptions): Promise<Status> {
  const request = { ...call, path: `/apis/${resource}`, body: { spec } };
  return (await client.json<{ status: Status }>({ ...request, method: "POST" })).status;
}
