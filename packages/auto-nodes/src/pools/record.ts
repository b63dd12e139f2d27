// What a shim reports of a pool's settings, so that `nodeyard plan` need not read its config, which is a Secret.
import { budgets, dynamicPool, joinSchema, normalizePool, type Pool } from "@nodeyard/config/karpenter-shim";
import {
  computeDigest,
  type MachineClaim,
  parseJson,
  type PoolReport,
  spareSchema,
  sumResources,
} from "@nodeyard/types";
import * as z from "zod";
import { getPoolCloudInit } from "./cloud-init-support.ts";
import type { DriftTarget } from "./drift.ts";
import { resolveKubeletSettings } from "./kubelet-settings.ts";
import type { TypeSources } from "./pool-types.ts";
import { listLabelKeys, parseValues } from "./properties.ts";
import type { PoolSettings } from "./settings.ts";

const texts = z.record(z.string(), z.string());
const operator = z.enum(["In", "NotIn", "Exists", "DoesNotExist", "Gt", "Lt", "Gte", "Lte"]);
const amounts = z.record(z.string(), z.union([z.string(), z.number()]));
const taints = z.array(z.object({ key: z.string(), value: z.string().optional(), effect: z.string() }));

const recordSchema = z.object({
  pool: z.object({
    requirements: z.array(z.object({ key: z.string(), operator, values: z.array(z.string()).optional() })),
    /** Only those that are labels of its nodes. */
    properties: texts,
    nodeLabels: texts,
    taints,
    startupTaints: taints,
    expireAfter: z.string(),
    terminationGracePeriod: z.string().optional(),
    deleteFirst: z.boolean(),
    spare: spareSchema.optional(),
    keepsVersion: z.boolean().optional(),
    disruption: z.object({ budgets }),
  }),
  joinTaints: taints,
  hasCloudInit: z.boolean(),
  allocatable: z.object({
    maxPods: z.number(),
    podsPerCore: z.number(),
    kubeReserved: amounts,
    clusterKubeReserved: amounts,
    systemReserved: amounts,
    reservedCpus: z.number(),
    evictionHard: texts,
    hasEphemeralStorage: z.boolean(),
  }),
  /** Of what may hold a password. */
  digests: z.object({ properties: texts, join: z.string(), joinNode: z.string(), kubelet: z.string().optional() }),
  /** Absent while no machine can join. */
  target: z.object({ version: z.string().optional(), publishedEndpoint: z.string().optional() }).optional(),
});

export type PoolRecord = z.infer<typeof recordSchema>;

export function recordPool(settings: PoolSettings, pool: Pool, target?: DriftTarget): PoolRecord {
  const { join, joinNode, kubelet } = settings;
  const { requirements, nodeLabels, taints, startupTaints, expireAfter, terminationGracePeriod } = pool;
  const properties = Object.entries(pool.properties);
  const hidden = properties.filter((property) => !isNodeLabel(property));
  return {
    pool: {
      requirements,
      properties: Object.fromEntries(properties.filter(isNodeLabel)),
      nodeLabels,
      taints,
      startupTaints,
      expireAfter,
      terminationGracePeriod,
      deleteFirst: pool.deleteFirst,
      spare: pool.spare,
      keepsVersion: pool.keepsVersion,
      disruption: { budgets: pool.disruption.budgets },
    },
    joinTaints: joinNode.nodeRegistration.taints,
    hasCloudInit: Object.keys(getPoolCloudInit(join, pool.name)).length > 0,
    allocatable: resolveKubeletSettings(settings),
    digests: {
      properties: Object.fromEntries(hidden.map(([key, value]) => [key, computeDigest(value)])),
      // These hold passwords, which 16 bits do not give away. A collision costs only a note in a plan.
      join: computeDigest(join).slice(0, 4),
      joinNode: computeDigest(joinNode).slice(0, 4),
      kubelet: Object.keys(kubelet).length > 0 ? computeDigest(kubelet) : undefined,
    },
    target: target && { version: target.version, publishedEndpoint: target.publishedEndpoint },
  };
}

function isNodeLabel([key, text]: [string, string]): boolean {
  const values = parseValues(key, text);
  return text === "*" || listLabelKeys({ keys: [key], values, isOpen: false }).length > 0;
}

/** Takes the text of a pool's report. Undefined if its shim has recorded no settings. */
export function parsePoolRecord(report: string): PoolRecord | undefined {
  return parseJson(report, z.object({ settings: recordSchema }))?.settings;
}

/** A hidden property gets its value back from a claim that has it. Otherwise it gets one that no claim has. */
export function restorePool({ pool, digests }: PoolRecord, report: PoolReport, claims: MachineClaim[]): Pool {
  const { name, provider, quantity, limits } = report;
  const hidden = Object.entries(digests.properties).map(([key, digest]): [string, string] => {
    const values = new Set(claims.flatMap(({ spec }) => spec.properties?.[key] ?? []));
    return [key, [...values].find((value) => computeDigest(value) === digest) ?? `<${digest}>`];
  });
  const properties = { ...pool.properties, ...Object.fromEntries(hidden) };
  return {
    ...normalizePool(dynamicPool.parse({ name: "any" }), provider),
    ...pool,
    name,
    properties,
    quantity,
    limits: sumResources([limits]),
  };
}

/** With a `digests.kubelet`, the types get other shapes than the shim gives them. */
export function restoreTypeSources(record: PoolRecord, { claimNamespace }: PoolReport): TypeSources {
  const join = { ...joinSchema.parse({}), cloudInit: record.hasCloudInit ? { hidden: true } : {} };
  return { settings: { claimNamespace, join, kubelet: {} }, kubelet: record.allocatable, getMeasured: () => undefined };
}
