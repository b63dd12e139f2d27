// A policy's status is current only while a placement-webhook runs, which its Lease shows.
import type { Client } from "@nodeyard/kube";
import {
  findCondition,
  GROUP,
  type Lease,
  Leases,
  type PlacementPolicy,
  ValidatingWebhookConfigurations,
} from "@nodeyard/types";
import { ignoreForbidden } from "../hosted/find.ts";
import { formatGetPods, isStale, type Outage } from "../outages.ts";
import { applyOutage, type StatusRow, summarizeStatus } from "./rows.ts";

export interface PolicyRow extends StatusRow {
  nodes?: number;
  podsOutside?: number;
}

/** The Lease of each webhook that is registered. Undefined if one is missing or may not be read. */
export type WebhookLeases = Lease[] | undefined;

export async function fetchWebhookLeases(client: Client, policies: PlacementPolicy[]): Promise<WebhookLeases> {
  if (policies.length === 0) return [];
  const configurations = await client.list(ValidatingWebhookConfigurations).catch(ignoreForbidden);
  if (!configurations) return undefined;
  const refs = configurations.flatMap(({ metadata }) => {
    const [name = "", namespace, ...group] = metadata.name.split(".");
    return group.join(".") === GROUP ? { name, namespace } : [];
  });
  const leases = await Promise.all(refs.map((ref) => client.get(Leases, ref).catch(ignoreForbidden)));
  return leases.every((lease) => lease !== undefined) ? leases : undefined;
}

export function buildPolicyRow(policy: PlacementPolicy, leases: WebhookLeases, nowMs: number): PolicyRow {
  const row = summarizeStatus(policy, "placement-webhook");
  const outage =
    leases && policy.status?.observedGeneration && canCheckWebhook(policy, leases)
      ? findWebhookOutage(leases, nowMs)
      : undefined;
  if (outage) return applyOutage(row, outage);
  return { ...row, nodes: policy.status?.matchingNodes, podsOutside: policy.status?.podsOutsidePool };
}

/** A webhook that only the user's own configuration calls cannot be found. */
export function canCheckWebhook(policy: PlacementPolicy, leases: WebhookLeases): boolean {
  return !!leases && (leases.length > 0 || findCondition(policy, "Registered")?.status !== "False");
}

function findWebhookOutage(leases: Lease[], nowMs: number): Outage | undefined {
  const renewals = leases.map(({ metadata: { namespace = "", managedFields = [] }, spec }) => {
    const stamps = managedFields.flatMap(({ time }) => time ?? []);
    return { namespace, time: stamps.sort().at(-1) ?? spec?.renewTime ?? "" };
  });
  const last = renewals.sort((a, b) => a.time.localeCompare(b.time)).at(-1);
  if (!last) {
    const message = "No placement-webhook is registered with the API server, so nothing is enforced.";
    return { reason: "WebhookNotRegistered", message, fix: "Install its chart on this cluster." };
  }
  if (!isStale(last.time, nowMs)) return undefined;
  const message = "placement-webhook has stopped renewing its Lease.";
  const fix = `Check its pods: ${formatGetPods(last.namespace)}`;
  return { reason: "WebhookNotResponding", message, since: last.time, fix };
}
