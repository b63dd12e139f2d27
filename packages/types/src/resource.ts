import type * as objects from "./objects.ts";
import type { KubeObject, OwnerReference, Unstructured } from "./objects.ts";

/** Where objects of one kind live in the API. */
export interface Resource<T extends KubeObject> {
  readonly apiVersion: string;
  readonly kind: string;
  readonly plural: string;
  readonly namespaced: boolean;
  /** Never set: it only carries the type of the objects. */
  readonly object?: T;
}

export function namespaced<T extends KubeObject = Unstructured>(
  apiVersion: string,
  kind: string,
  plural = `${kind.toLowerCase()}s`,
): Resource<T> {
  return { apiVersion, kind, plural, namespaced: true };
}

export function clusterScoped<T extends KubeObject = Unstructured>(
  apiVersion: string,
  kind: string,
  plural?: string,
): Resource<T> {
  return { ...namespaced<T>(apiVersion, kind, plural), namespaced: false };
}

export function buildOwnerReference<T extends KubeObject>(resource: Resource<T>, owner: T): OwnerReference {
  const { name, uid } = owner.metadata;
  if (!uid) throw new Error(`${resource.kind} ${name} cannot own anything before it is stored`);
  return { apiVersion: resource.apiVersion, kind: resource.kind, name, uid };
}

export const ConfigMaps = namespaced<objects.ConfigMap>("v1", "ConfigMap");
export const EndpointSlices = namespaced<objects.EndpointSlice>("discovery.k8s.io/v1", "EndpointSlice");
export const Events = namespaced<objects.Event>("v1", "Event");
export const Namespaces = clusterScoped<objects.Namespace>("v1", "Namespace");
export const Nodes = clusterScoped<objects.Node>("v1", "Node");
export const Pods = namespaced<objects.Pod>("v1", "Pod");
export const Secrets = namespaced<objects.Secret>("v1", "Secret");
export const Services = namespaced<objects.Service>("v1", "Service");
export const ResourceQuotas = namespaced<objects.ResourceQuota>("v1", "ResourceQuota");
export const PersistentVolumeClaims = namespaced<objects.PersistentVolumeClaim>("v1", "PersistentVolumeClaim");
export const StorageClasses = clusterScoped<objects.StorageClass>(
  "storage.k8s.io/v1",
  "StorageClass",
  "storageclasses",
);
export const CsiDrivers = clusterScoped("storage.k8s.io/v1", "CSIDriver");
export const CsiNodes = clusterScoped<objects.CsiNode>("storage.k8s.io/v1", "CSINode");
export const ServiceAccounts = namespaced("v1", "ServiceAccount");
export const Deployments = namespaced<objects.Deployment>("apps/v1", "Deployment");
export const Jobs = namespaced<objects.Job>("batch/v1", "Job");
export const RuntimeClasses = clusterScoped<objects.RuntimeClass>("node.k8s.io/v1", "RuntimeClass", "runtimeclasses");
export const PodDisruptionBudgets = namespaced<objects.PodDisruptionBudget>("policy/v1", "PodDisruptionBudget");
export const Leases = namespaced<objects.Lease>("coordination.k8s.io/v1", "Lease");
export const CertificateSigningRequests = clusterScoped<objects.CertificateSigningRequest>(
  "certificates.k8s.io/v1",
  "CertificateSigningRequest",
);
export const CustomResourceDefinitions = clusterScoped<objects.CustomResourceDefinition>(
  "apiextensions.k8s.io/v1",
  "CustomResourceDefinition",
);
export const MutatingWebhookConfigurations = clusterScoped<objects.WebhookConfiguration>(
  "admissionregistration.k8s.io/v1",
  "MutatingWebhookConfiguration",
);
export const ValidatingWebhookConfigurations = clusterScoped<objects.WebhookConfiguration>(
  "admissionregistration.k8s.io/v1",
  "ValidatingWebhookConfiguration",
);
