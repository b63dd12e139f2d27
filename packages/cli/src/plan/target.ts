// Which tenant and chart the values are for, and whether its shim would take them.
import type { PoolSettings } from "@nodeyard/auto-nodes/pools";
import { getValueAt, type Problem, UsageError } from "@nodeyard/config";
import { isMap } from "@nodeyard/types";
import type { Change } from "./build-plan.ts";
import { type ControlPlaneObjects, predictEndpoint } from "./endpoint.ts";
import { locateInDocuments, RefusedInput, type ValuesDocument } from "./files.ts";
import type { Note } from "./plan.ts";
import { getClaimNamespace, selectTenant, type Tenant, type TenantChoice } from "./tenants.ts";
import {
  type ChartName,
  checkValues,
  detectChart,
  getClusterVersion,
  getShimValues,
  mergeValues,
  resolveShimSettings,
} from "./values.ts";

export interface Release {
  tenant: Tenant;
  chart: ChartName;
  namespace: string;
}

/** Undefined for values of the umbrella that install no shim. */
export function findRelease(
  documents: ValuesDocument[],
  tenants: Tenant[],
  choice: TenantChoice & { chart?: ChartName },
): Release | undefined {
  const values = mergeValues(documents.map(({ source }) => source.value));
  const given = choice.chart ?? detectChart(values);
  const shimValues = getShimValues(values, given ?? "karpenter-shim");
  if (!shimValues) return undefined;
  const written = getValueAt(shimValues, "tenant.name") ?? getValueAt(shimValues, "tenant.namespace");
  const name = choice.name ?? (typeof written === "string" ? written : undefined);
  if (choice.name && typeof written === "string" && written !== choice.name)
    throw new UsageError(
      `--tenant is ${choice.name}, and the values are for the tenant ${written}. Remove one of them.`,
    );
  const tenant = selectTenant(tenants, { ...choice, name });
  const chart = given ?? (tenant.isHosted ? "tenant-cluster" : "karpenter-shim");
  return { tenant, chart, namespace: tenant.namespace ?? choice.namespace ?? choice.defaultNamespace };
}

export function buildTarget(
  documents: ValuesDocument[],
  { tenant, chart, namespace }: Release,
  tenants: Tenant[],
  controlPlane?: ControlPlaneObjects,
): NonNullable<Change["target"]> {
  const values = checkValues(documents, chart, namespace);
  // The charts refuse claims in the release's namespace. A shim that has them there is a process, and that is its default.
  const claimNamespace = getClaimNamespace(tenant) === namespace ? namespace : `${tenant.name}-machines`;
  const settings = resolveShimSettings(getShimValues(values, chart) ?? {}, claimNamespace);
  const parents = chart === "nodeyard" ? ["karpenter-shim"] : [];
  const problems = findRefusals(tenant, settings).map(({ path, message }) => ({
    path: [...parents, ...path],
    message,
  }));
  if (problems.length > 0) throw new RefusedInput(locateInDocuments(documents, problems));

  const isHosted = chart === "tenant-cluster" && isMap(values);
  const version = isHosted ? getClusterVersion(values) : undefined;
  const endpoint = isHosted ? predictEndpoint(values, controlPlane ?? {}) : undefined;
  const neighbours = tenants.filter((other) => other.namespace === namespace && other.claims.length > 0);
  return { tenant, values: { settings, version, endpoint }, notes: listNotes(tenant, settings, neighbours) };
}

/** What a shim refuses only because of the pools and machines that it has. */
export function findRefusals(tenant: Tenant, { pools, claimNamespace }: PoolSettings): Problem[] {
  const problems: Problem[] = [];
  const present = tenant.claims[0]?.metadata.namespace;
  if (present && present !== claimNamespace) {
    const message = `would be ${claimNamespace}, and the tenant's machines are claimed in ${present}, so the shim would exit. Set it to ${present}.`;
    problems.push({ path: ["claimNamespace"], message });
  }
  for (const { name, quantity } of pools.values()) {
    const { report, record } = tenant.pools.get(name) ?? {};
    // A report shows the config's pool also after Karpenter has refused it, and going back from that is no change.
    if (!record || report?.reason === "InvalidPool" || (report?.quantity === undefined) === (quantity === undefined))
      continue;
    const message = `makes the pool ${name} ${quantity === undefined ? "dynamic" : "static"}, which Karpenter refuses. Add it under a new name.`;
    problems.push({ path: ["privateNodes", "autoNodes"], message });
  }
  return problems;
}

function listNotes(tenant: Tenant, settings: PoolSettings, neighbours: Tenant[]): Note[] {
  const notes: Note[] = [];
  if (!settings.drainsOtherPools) {
    const message =
      "The values have no list of pools, or switch it off. The shim would launch nothing, and keep the nodes. Pass all of the release's values.";
    notes.push({ reason: "NoPools", message });
  }
  if (tenant.namespace === undefined && neighbours.length > 0) {
    const message = `Its namespace has the machines of ${neighbours.map(({ name }) => name).join(", ")}. If these values rename that tenant, the shim refuses to serve it until they are gone.`;
    notes.push({ reason: "TenantRenamed", message });
  }
  return notes;
}
