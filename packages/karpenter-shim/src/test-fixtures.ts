// Objects for the unit tests: the tenant `team`, its pool `pool` on the provider `vms`, and one machine `m`.
import { type PoolInstanceTypes, resolveKubeletSettings } from "@nodeyard/auto-nodes/pools";
import { configSchema, type Pool } from "@nodeyard/config/karpenter-shim";
import type { Client, Log } from "@nodeyard/kube";
import {
  ClaimAnnotation,
  type Condition,
  type KubeObject,
  type MachineClaim,
  type Node,
  type NodeClaim,
  type NodeProvider,
  type ObjectMeta,
  type ObjectRef,
  type PublishedType,
  type Resource,
} from "@nodeyard/types";
import type { Lister } from "./informers.ts";
import { InstanceTypeResolver } from "./instance-types/resolver.ts";
import { resolveSettings, type Settings } from "./settings.ts";

export const GPU = "nvidia.com/gpu";
export const small = { name: "small", resources: { cpu: 2, memory: "4Gi" }, properties: { zone: "b", account: "*" } };
export const large = {
  name: "large",
  resources: { cpu: 8, memory: "16Gi" },
  properties: { zone: "c", os: "debian, ubuntu", generation: "5" },
};
export const gpu = {
  name: "gpu",
  resources: { cpu: 2, memory: "4Gi", [GPU]: 1 },
  properties: { zone: "b", generation: "3" },
};

export const DELETED = { deletionTimestamp: "2026-01-01T00:00:00Z" };
export const INITIALIZED = ["Registered", "Initialized"];

const ignore = (): void => undefined;
export const silentLog: Log = { debug: ignore, info: ignore, warn: ignore, error: ignore };

export function buildSettings(pool: object = {}, config: object = {}): Settings {
  const autoNodes = [{ provider: "vms", ["quantity" in pool ? "static" : "dynamic"]: [{ name: "pool", ...pool }] }];
  return resolveSettings(configSchema.parse({ privateNodes: { autoNodes }, ...config }), "team");
}

export function createResolver(settings: Settings, getProvider: () => NodeProvider | undefined): InstanceTypeResolver {
  const measurements = { get: () => undefined, revision: "" };
  const kubelet = { current: resolveKubeletSettings(settings) };
  return new InstanceTypeResolver({ get: getProvider }, settings, measurements, kubelet);
}

export function setUpPool(
  written: object = {},
  nodeTypes: PublishedType[] = [gpu, large, small],
): { settings: Settings; resolver: InstanceTypeResolver; pool: Pool; poolTypes: PoolInstanceTypes } {
  const settings = buildSettings(written);
  const resolver = createResolver(settings, () => ({ metadata: { name: "vms" }, spec: {}, status: { nodeTypes } }));
  const poolTypes = resolver.findPoolTypes("pool");
  if (!poolTypes) throw new Error("the test's pool has no types");
  return { settings, resolver, pool: poolTypes.pool, poolTypes };
}

export function buildConditions(trueTypes: string[]): Condition[] {
  return trueTypes.map((type) => ({ type, status: "True" }));
}

interface ClaimOptions {
  metadata?: Partial<ObjectMeta>;
  annotations?: Partial<Record<keyof typeof ClaimAnnotation, string>>;
  status?: MachineClaim["status"];
}

export function fakeClaim({ metadata, annotations, status }: ClaimOptions = {}): MachineClaim {
  const all = Object.entries({ nodeClaim: "nc", nodeClaimUid: "nc-uid", cluster: "cluster-uid", ...annotations });
  const named = all.map(([key, value]): [string, string] => [ClaimAnnotation[key as "cluster"], value]);
  return {
    metadata: { namespace: "team", name: "m", uid: "m-uid", annotations: Object.fromEntries(named), ...metadata },
    spec: { providerRef: "vms", typeRef: "small", tenant: "team", pool: "pool", joinSecretRef: { name: "m" } },
    status,
  };
}

export function fakeNodeClaim(trueConditions: string[] = [], metadata: Partial<ObjectMeta> = {}): NodeClaim {
  return {
    metadata: {
      name: "nc",
      uid: "nc-uid",
      resourceVersion: "7",
      labels: { "karpenter.sh/nodepool": "pool" },
      ...metadata,
    },
    spec: { nodeClassRef: { group: "nodeyard.dev", kind: "MachineClass", name: "pool" }, requirements: [] },
    status: { providerID: "nodeyard://team/m", conditions: buildConditions(trueConditions) },
  };
}

export function fakeNode(status: Node["status"] = {}): Node {
  return {
    metadata: { name: "m" },
    spec: { providerID: "nodeyard://team/m" },
    status: { conditions: buildConditions(["Ready"]), ...status },
  };
}

/** Every index holds all of its objects. */
export function fakeLister<T extends KubeObject>(...objects: T[]): Lister<T, string> {
  return {
    get: (key) => objects.find(({ metadata }) => metadata.name === key.split("/").at(-1)),
    list: () => objects,
    byIndex: () => objects,
  };
}

/** For tests of the order of requests. It adds a line to `calls` for each, reads from `live` by kind, and stores nothing. */
export function createRecordingClient(calls: string[], live: Record<string, object | undefined> = {}): Client {
  const answer = (call: string, result?: unknown): Promise<unknown> => {
    calls.push(call);
    return Promise.resolve(result);
  };
  type Kind = Pick<Resource<KubeObject>, "kind">;
  const client = {
    get: ({ kind }: Kind) => answer(`get ${kind}`, live[kind]),
    list: ({ kind }: Kind) => answer(`list ${kind}`, live[kind] ? [live[kind]] : []),
    patch: ({ kind }: Kind, _: ObjectRef, { metadata }: KubeObject) =>
      answer([`patch ${kind}`, ...Object.keys(metadata.annotations ?? {})].join(" ")),
    delete: ({ kind }: Kind, _: ObjectRef, { resourceVersion }: { resourceVersion?: string } = {}) =>
      answer(`delete ${kind}${resourceVersion ? ` at ${resourceVersion}` : ""}`),
  };
  return client as unknown as Client;
}
