import { type Client, poll, reviewAccess, reviewToken } from "@nodeyard/kube";
import { ConfigMaps } from "@nodeyard/types";
import type { Obstacle } from "../obstacle.ts";
import type { Settings } from "../settings.ts";
import { notJoinable } from "./endpoint.ts";
import { issueToken, revokeToken } from "./token.ts";

export const CLUSTER_INFO = { namespace: "kube-public", name: "cluster-info" };

const PATIENCE_MS = 5000;
const REQUESTING_CERTIFICATES = {
  verb: "create",
  group: "certificates.k8s.io",
  resource: "certificatesigningrequests",
};

/** Takes the first steps of a join with a token that no machine gets, so that no machine is paid for to find out. */
export async function rehearseJoin(tenant: Client, { join, claimNamespace }: Settings): Promise<Obstacle | undefined> {
  const holder = { namespace: claimNamespace, name: "join-rehearsal" };
  await revokeToken(tenant, holder);
  const token = await issueToken(tenant, holder, { method: join.method, lifetimeMs: 120_000 });
  if (!token) return undefined;
  try {
    const user = await soon(() => reviewToken(tenant, token));
    if (!user) return notJoinable("its API server takes no bootstrap tokens. Set --enable-bootstrap-token-auth on it.");
    if (join.method !== "kubeadm") return undefined;

    const signature = `jws-kubeconfig-${token.split(".")[0]}`;
    if (!(await soon(async () => (await tenant.get(ConfigMaps, CLUSTER_INFO))?.data?.[signature]))) {
      return notJoinable("nothing signs cluster-info. Add bootstrapsigner to the controller manager's --controllers.");
    }
    if (await reviewAccess(tenant, { user, resourceAttributes: REQUESTING_CERTIFICATES })) return undefined;
    return notJoinable("tokens may not request certificates. Run `kubeadm init phase bootstrap-token`.");
  } finally {
    await revokeToken(tenant, holder);
  }
}

function soon<T>(probe: () => Promise<T>): Promise<T> {
  return poll(probe, { timeoutMs: PATIENCE_MS, backoff: { initialMs: 20, maxMs: 1000 } });
}
