import { createServer } from "node:https";
import { json } from "node:stream/consumers";
import type { Client } from "@nodeyard/kube";
import { issueCertificate } from "@nodeyard/service";
import { clusterScoped, getErrorMessage, type KubeObject, MutatingWebhookConfigurations } from "@nodeyard/types";
import type { Cluster } from "../clusters/cluster.ts";
import { getKeys, getLabExpiry } from "../clusters/credentials.ts";
import { KEEP_CONNECTIONS } from "../http-server.ts";
import { LOOPBACK } from "../ports.ts";
import type { Supervisor } from "../supervisor/supervisor.ts";

export interface User {
  username: string;
  groups?: string[];
}

export interface Hook<T extends KubeObject> {
  /** The real webhook's, which the API server puts in its denials. */
  name: string;
  apiGroup: string;
  resource: string;
  /** It may change the object's spec. An error denies the request, with its `code` if it has one. */
  admit(object: T, user: User): Promise<void>;
}

interface Review<T> {
  request: { uid: string; userInfo: User; object: T & { spec?: unknown } };
}

/** Makes a function of this process an admission webhook for creations. The API server calls it once it has seen it. */
export async function serveHook<T extends KubeObject>(
  supervisor: Supervisor,
  cluster: Cluster,
  hook: Hook<T>,
): Promise<void> {
  const pair = await issueCertificate(cluster.authority, {
    commonName: hook.name,
    names: [LOOPBACK],
    expires: getLabExpiry(),
    keys: getKeys(),
  });
  const server = createServer({ ...pair, ...KEEP_CONNECTIONS }, (request, response) => {
    json(request)
      .then((review) => answer(hook, review as Review<T>))
      .then((result) =>
        response.end(JSON.stringify({ apiVersion: "admission.k8s.io/v1", kind: "AdmissionReview", response: result })),
      )
      .catch(() => response.destroy());
  });

  const { name } = hook;
  const webhook = {
    name,
    clientConfig: {
      url: `https://${LOOPBACK}:${await supervisor.expose(server)}`,
      caBundle: btoa(cluster.authority.cert),
    },
    rules: [{ operations: ["CREATE"], apiGroups: [hook.apiGroup], apiVersions: ["*"], resources: [hook.resource] }],
    admissionReviewVersions: ["v1"],
    sideEffects: "None",
    timeoutSeconds: 30,
  };
  await cluster.client.create(MutatingWebhookConfigurations, { metadata: { name }, webhooks: [webhook] });
}

async function answer<T extends KubeObject>(
  hook: Hook<T>,
  { request: { uid, object, userInfo } }: Review<T>,
): Promise<object> {
  try {
    await hook.admit(object, userInfo);
    const patch = object.spec ? [{ op: "replace", path: "/spec", value: object.spec }] : [];
    return { uid, allowed: true, patchType: "JSONPatch", patch: Buffer.from(JSON.stringify(patch)).toString("base64") };
  } catch (error) {
    return {
      uid,
      allowed: false,
      status: { code: (error as { code?: number }).code ?? 422, message: getErrorMessage(error) },
    };
  }
}

export function buildDenial(code: number, message: string): Error {
  return Object.assign(new Error(message), { code });
}

const AccessReviews = clusterScoped<KubeObject & { spec: object; status?: { allowed: boolean } }>(
  "authorization.k8s.io/v1",
  "SubjectAccessReview",
);

export async function isAllowed(
  client: Client,
  { username, groups }: User,
  resourceAttributes: object,
): Promise<boolean> {
  const review = await client.create(AccessReviews, {
    metadata: { name: "" },
    spec: { user: username, groups, resourceAttributes },
  });
  return review.status?.allowed ?? false;
}
