import { type Client, poll, reviewAccess, reviewToken } from "@nodeyard/kube";
import { ConfigMaps } from "@nodeyard/types";
import type { NotReadyReason } from "../not-ready-reason.ts";
import type { Settings } from "../settings.ts";
import { notJoinable } from "./discovery.ts";
import { issueToken, revokeToken } from "./token.ts";

export const CLUSTER_INFO = { namespace: "kube-public", name: "cluster-info" };

const PROBE_TIMEOUT_MS = 5000;
const CREATE_CSR = {
  verb: "create",
  group: "certificates.k8s.io",
  resource: "certificatesigningrequests",
};

/** Runs the first steps of a join with a temporary token, so that a misconfigured tenant costs no machine. */
export async function dryRunJoin(
  tenant: Client,
  { join, claimNamespace }: Pick<Settings, "join" | "claimNamespace">,
): Promise<NotReadyReason | undefined> {
  // The name is stored: it decides the token's ID, by which a token that a crash left behind is found.
  const holder = { namespace: claimNamespace, name: "join-rehearsal" };
  await revokeToken(tenant, holder);
  const token = await issueToken(tenant, holder, { method: join.method, lifetimeMs: 120_000 });
  if (!token) return undefined;
  try {
    const user = await pollBriefly(() => reviewToken(tenant, token));
    if (!user) return notJoinable("its API server takes no bootstrap tokens. Set --enable-bootstrap-token-auth on it.");
    if (join.method !== "kubeadm") return undefined;

    const signature = `jws-kubeconfig-${token.split(".")[0]}`;
    if (!(await pollBriefly(async () => (await tenant.get(ConfigMaps, CLUSTER_INFO))?.data?.[signature]))) {
      return notJoinable("nothing signs cluster-info. Add bootstrapsigner to the controller manager's --controllers.");
    }
    if (await reviewAccess(tenant, { user, resourceAttributes: CREATE_CSR })) return undefined;
    return notJoinable("tokens may not request certificates. Run `kubeadm init phase bootstrap-token`.");
  } finally {
    await revokeToken(tenant, holder);
  }
}

function pollBriefly<T>(probe: () => Promise<T>): Promise<T> {
  return poll(probe, { timeoutMs: PROBE_TIMEOUT_MS, backoff: { initialMs: 20, maxMs: 1000 } });
}
