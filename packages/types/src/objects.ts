import type * as k8s from "@kubernetes/client-node";
import { VClusterAnnotation } from "./label-keys.ts";

/** The client's models rename reserved words and use Date. This is the JSON on the wire. */
export type Wire<T> = T extends Date
  ? string
  : T extends readonly (infer Item)[]
    ? Wire<Item>[]
    : T extends object
      ? { [Key in keyof T as Key extends `_${infer Name}` ? Name : Key]: Wire<T[Key]> }
      : T;

export type Labels = Record<string, string>;
export type ObjectMeta = Wire<k8s.V1ObjectMeta> & { name: string };

export interface KubeObject {
  apiVersion?: string;
  kind?: string;
  metadata: ObjectMeta;
}

/** An object whose fields we do not model. */
export type Unstructured = KubeObject & Record<string, unknown>;

type Named<T> = Omit<Wire<T>, "metadata"> & KubeObject;

export type ConfigMap = Named<k8s.V1ConfigMap>;
export type CertificateSigningRequest = Named<k8s.V1CertificateSigningRequest>;
export type Deployment = Named<k8s.V1Deployment>;
export type EndpointSlice = Named<k8s.V1EndpointSlice>;
export type Event = Named<k8s.CoreV1Event>;
export type Job = Named<k8s.V1Job>;
export type Lease = Named<k8s.V1Lease>;
export type Namespace = Named<k8s.V1Namespace>;
export type Node = Named<k8s.V1Node>;
export type PersistentVolumeClaim = Named<k8s.V1PersistentVolumeClaim>;
export type StorageClass = Named<k8s.V1StorageClass>;
export type CsiNode = Named<k8s.V1CSINode>;
export type Pod = Named<k8s.V1Pod>;
export type PodDisruptionBudget = Named<k8s.V1PodDisruptionBudget>;
export type Secret = Named<k8s.V1Secret>;
export type Service = Named<k8s.V1Service>;
export type ResourceQuota = Named<k8s.V1ResourceQuota>;
export type RuntimeClass = Named<k8s.V1RuntimeClass>;
export type WebhookConfiguration = Named<k8s.V1ValidatingWebhookConfiguration>;
export type CustomResourceDefinition = KubeObject & {
  spec: Record<string, unknown>;
  status?: Wire<k8s.V1CustomResourceDefinitionStatus>;
};

export type NodeStatus = Wire<k8s.V1NodeStatus>;
export type NodeSelectorTerm = Wire<k8s.V1NodeSelectorTerm>;
export type OwnerReference = Wire<k8s.V1OwnerReference>;
export type PodSpec = Wire<k8s.V1PodSpec>;
export type Taint = Wire<k8s.V1Taint>;
export type Toleration = Wire<k8s.V1Toleration>;

export interface ObjectRef {
  name: string;
  namespace?: string;
}

/** `namespace/name`, or the name alone for a cluster-scoped object. */
export function toKey({ namespace, name }: ObjectRef): string {
  return namespace ? `${namespace}/${name}` : name;
}

export function parseKey(key: string): ObjectRef {
  const slash = key.indexOf("/");
  return slash < 0 ? { name: key } : { namespace: key.slice(0, slash), name: key.slice(slash + 1) };
}

export function isMap(value: unknown): value is Record<string, unknown> {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

export function isDeleting(object: KubeObject): boolean {
  return object.metadata.deletionTimestamp !== undefined;
}

export function isFinished(pod: Pod): boolean {
  return pod.status?.phase === "Succeeded" || pod.status?.phase === "Failed";
}

export function isStaticPod({ metadata }: Pod): boolean {
  return metadata.ownerReferences?.some(({ apiVersion, kind }) => apiVersion === "v1" && kind === "Node") ?? false;
}

/** The pods that need their node. Those of DaemonSets, and static pods, are only there because of it. */
export function listWorkloadPods(pods: Pod[]): Pod[] {
  return pods.filter((pod) => !isFinished(pod) && !isDeleting(pod) && !isDaemonPod(pod) && !isStaticPod(pod));
}

/** On the host, vCluster replaces a pod's owner with an annotation. */
export function isDaemonPod({ metadata }: Pod): boolean {
  const isOwned = metadata.ownerReferences?.some(({ kind }) => kind === "DaemonSet") ?? false;
  return isOwned || metadata.annotations?.[VClusterAnnotation.ownerSetKind] === "DaemonSet";
}

export function readSecretText(secret: Secret, key: string): string | undefined {
  const encoded = secret.data?.[key];
  return encoded === undefined ? undefined : Buffer.from(encoded, "base64").toString();
}

/** Without a key, it takes Rancher's, vCluster's or Cluster API's, or the only one. */
export function readKubeconfigText(secret: Secret, given?: string): string {
  const keys = Object.keys(secret.data ?? {});
  const usual = ["kubeconfig", "config", "value"].find((key) => keys.includes(key));
  const text = readSecretText(secret, given ?? usual ?? keys.join());
  if (text) return text;
  throw new Error(`its keys are [${keys.join(", ")}]. Name the right one as its key.`);
}
