// The AdmissionReview protocol.
import { POLICY_ANNOTATION, VClusterAnnotation } from "@nodeyard/types";
import * as z from "zod";
import { RULES_ANNOTATION } from "./annotations.ts";
import { checkShape, type Members, type Shape } from "./shape.ts";
import type { AdmissionResult } from "./violation.ts";

const API_VERSION = "admission.k8s.io/v1";

const buildStringMembers = (...keys: string[]): Members => Object.fromEntries(keys.map((key) => [key, "string"]));

const labels = "map";
const tolerations: Shape = [{ ...buildStringMembers("key", "operator", "value", "effect"), tolerationSeconds: "any" }];
const requirements: Shape = [{ ...buildStringMembers("key", "operator"), values: ["string"] }];
/** Terms are written back, so every member of theirs is here. */
const nodeSelectorTerms: Shape = [{ matchExpressions: requirements, matchFields: requirements }];
const containers: Shape = [{ resources: { limits: "any", requests: "any" } }];

/** Every pod field that a decision may depend on. No other field reaches the handler. */
const POD: Shape = {
  metadata: {
    labels,
    annotations: buildStringMembers(POLICY_ANNOTATION, RULES_ANNOTATION, VClusterAnnotation.ownerSetKind),
    ownerReferences: [buildStringMembers("kind")],
  },
  spec: {
    ...buildStringMembers("nodeName", "runtimeClassName"),
    nodeSelector: "map",
    affinity: { nodeAffinity: { requiredDuringSchedulingIgnoredDuringExecution: { nodeSelectorTerms } } },
    tolerations,
    containers,
    initContainers: containers,
  },
};
const OLD_POD: Shape = { metadata: { labels }, spec: { tolerations } };

const hasSpec = z.object({ metadata: z.object({}), spec: z.object({}) });

/** For each kind: the members that it must have, and the shape of those that it may. */
const OBJECTS = new Map<string, [z.ZodType, Shape]>([
  ["Pod", [hasSpec, POD]],
  ["DaemonSet", [z.object({ spec: z.object({ template: hasSpec }) }), { spec: { template: POD } }]],
  [
    "Binding",
    [z.object({ metadata: z.object({ name: z.string().optional() }), target: z.object({ name: z.string() }) }), "any"],
  ],
  ["PlacementPolicy", [z.object({ metadata: z.object({ name: z.string() }), spec: z.object({}) }), "any"]],
]);

export const REVIEW_SHAPE: Shape = {
  request: {
    ...buildStringMembers("uid", "operation", "subResource", "namespace", "name"),
    kind: buildStringMembers("kind"),
    object: "any",
    oldObject: "any",
  },
};

/** What to keep of the two objects, given the review so far. */
export function findObjectShapes(head: unknown): Record<"object" | "oldObject", Shape> {
  const { kind, operation } = (head as { request?: { kind?: { kind?: unknown }; operation?: unknown } }).request ?? {};
  if (kind?.kind === "Pod") return { object: POD, oldObject: OLD_POD };
  if (kind?.kind !== "DaemonSet") return { object: "any", oldObject: "any" };
  // In an update, any change to the template counts.
  const shape: Shape = { spec: { template: operation === "CREATE" ? POD : "any" } };
  return { object: shape, oldObject: shape };
}

const envelope = z.object({
  request: z.object({
    uid: z.string().min(1),
    kind: z.object({ kind: z.string() }),
    operation: z.enum(["CREATE", "UPDATE", "DELETE", "CONNECT"]),
    subResource: z.string().optional(),
    namespace: z.string().default(""),
    name: z.string().default(""),
    object: z.unknown().optional(),
    oldObject: z.unknown().optional(),
  }),
});

export type AdmissionRequest = z.infer<typeof envelope>["request"];

export interface AdmissionResponse extends Partial<AdmissionResult> {
  patch?: object[];
}

export class MalformedReviewError extends Error {
  override readonly name = "MalformedReview";
}

export function parseReview(body: unknown): AdmissionRequest {
  const refuse = (path: PropertyKey[]): never => {
    const field = path.join(".") || "the body";
    throw new MalformedReviewError(`not an AdmissionReview: ${field} is missing or of the wrong kind`);
  };
  const { data, error } = envelope.safeParse(body);
  if (error) return refuse(error.issues[0]?.path ?? []);
  const { request } = data;
  const [schema, shape = "any"] = OBJECTS.get(request.kind.kind) ?? [];
  const check = (key: "object" | "oldObject"): void => {
    // Not zod for the lists, because it would copy each.
    const path = schema?.safeParse(request[key]).error?.issues[0]?.path ?? checkShape(request[key], shape);
    if (path) refuse(["request", key, ...path]);
  };
  if (request.operation === "CREATE" || request.operation === "UPDATE") check("object");
  if (request.operation === "UPDATE") check("oldObject");
  return request;
}

export function buildReviewResponse({ uid }: AdmissionRequest, { denial, warnings, patch }: AdmissionResponse): object {
  const outcome = denial
    ? { allowed: false, status: { code: 403, reason: "Forbidden", message: denial } }
    : {
        allowed: true,
        ...(patch?.length && { patchType: "JSONPatch", patch: Buffer.from(JSON.stringify(patch)).toString("base64") }),
      };
  const response = { uid, ...outcome, ...(warnings?.length && { warnings }) };
  return { apiVersion: API_VERSION, kind: "AdmissionReview", response };
}
