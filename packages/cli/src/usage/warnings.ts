// Everything that may make a report's figures differ from what was asked for, or from what ran.
import {
  findCondition,
  formatCost,
  groupBy,
  measureOverlap,
  OTHER_NAME,
  type TimeRange,
  USAGE_RECORDED,
  type UsageGap,
  type UsageSeries,
  type UsageTenant,
} from "@nodeyard/types";
import type { Install } from "./installs.ts";
import type { Life } from "./machines.ts";
import type { Query } from "./query.ts";
import type { Sources } from "./sources.ts";
import { formatTime } from "./window.ts";

export interface Warning {
  reason: string;
  message: string;
}

interface Facts {
  sources: Sources;
  query: Query;
  window: TimeRange;
  installs: Install[];
  lives: Life[];
  rows: (UsageTenant & UsageSeries & { unpricedHours: number })[];
  isSelected: (tenant: UsageTenant) => boolean;
}

/** A record that should be in the report is not, and someone can do something about it. */
const FAILURES = ["RecordMissing", "RecordUnreadable", "RecordForbidden"];
/** A machine that starts between two of the command's reads looks unaccounted for. */
const READ_SECONDS = 5;

const GAP_CAUSES: Record<UsageGap["reason"], string> = {
  StartUnknown: "a machine was found whose start is unknown",
  EndUnknown: "a machine went while no provider was watching",
  RecordLost: "a record was deleted",
  RecordRestored: "the record was restored from a backup",
  NotWritten: "the provider could not write its records",
};

export function isFailure({ reason }: Warning): boolean {
  return FAILURES.includes(reason);
}

export function listWarnings(facts: Facts): Warning[] {
  const found = [
    ...checkAccess(facts),
    ...checkProviders(facts),
    ...facts.installs.flatMap((install) => [...checkInstall(install, facts)]),
    ...checkFigures(facts),
  ];
  return found.map(([reason, message]) => ({ reason, message }));
}

type Found = Generator<[reason: string, message: string]>;

function* checkAccess({ sources, query }: Facts): Found {
  const { now, providers, claims, pools, forbiddenNamespaces } = sources;
  if (now === undefined) yield ["LocalClock", "The API server's time is unknown, so this computer's clock is used."];
  if (!providers)
    yield ["NotChecked", "You may not list NodeProviders, so a provider that keeps no record goes unnoticed."];
  if (!claims)
    yield ["NotChecked", "You may not list MachineClaims, so machines that are not recorded yet are left out."];
  if (!pools)
    yield [
      "NotChecked",
      `You may not list the shims' ConfigMaps, so only claims in the namespace ${query.namespace} itself are selected.`,
    ];
  if (!forbiddenNamespaces) return;
  const message =
    "You may not list ConfigMaps in all namespaces, so records are looked for only where a NodeProvider is served.";
  yield [providers ? "NotChecked" : "RecordForbidden", message];
  for (const namespace of forbiddenNamespaces)
    yield [
      "RecordForbidden",
      `You may not list the ConfigMaps of ${namespace}, so the machines that are gone are left out. Ask for that permission.`,
    ];
}

function* checkProviders({ sources, installs }: Facts): Found {
  for (const provider of sources.providers ?? []) {
    const { metadata, spec, status } = provider;
    if (!status?.servedBy || sources.forbiddenNamespaces?.includes(status.servedBy)) continue;
    const condition = findCondition(provider, USAGE_RECORDED);
    if (condition?.status === "False")
      yield [
        "NotWritten",
        `Since ${condition.lastTransitionTime}, hours of NodeProvider ${metadata.name} may be missing. ${condition.message}`,
      ];
    // An index that cannot be read has a warning of its own.
    const isRecorded = installs.some(
      ({ namespace, index }) => namespace === status.servedBy && (index?.kinds.some((kind) => kind in spec) ?? true),
    );
    if (!isRecorded)
      yield [
        "RecordMissing",
        `NodeProvider ${metadata.name} has no usage record in the namespace ${status.servedBy}, so its machines that are gone are left out. Upgrade its provider, or restore the record.`,
      ];
  }
}

function* checkInstall({ namespace, service, index, records, faults }: Install, facts: Facts): Found {
  const { sources, window, isSelected } = facts;
  const name = `${service} in ${namespace}`;
  for (const { reason, configMap, tenant } of faults) {
    if (tenant && !isSelected(tenant)) continue;
    const effect = tenant
      ? `the machines of ${describeTenant(tenant)} that are gone are left out`
      : "hours may be missing";
    const state = reason === "RecordMissing" ? "is missing" : "cannot be read";
    yield [reason, `The ConfigMap ${configMap} ${state}, so ${effect}. Restore it from a backup.`];
  }
  if (index && window.from < index.since)
    yield [
      "BeforeRecord",
      `The record of ${name} begins at ${formatTime(index.since)}. Machines that were gone by then are left out.`,
    ];
  yield* checkGaps(name, index?.gaps ?? [], window);
  const selected = records.filter(isSelected);
  for (const record of selected) yield* checkGaps(describeTenant(record), record.gaps, window);

  const isServing = sources.providers?.some(({ status }) => status?.servedBy === namespace) ?? true;
  if (!isServing && selected.some(({ updated }) => updated >= window.from))
    yield [
      "NoProvider",
      `The records of ${name} are counted, though no NodeProvider is served from there now. If no provider ever ran there, delete them.`,
    ];
}

/** One line for each cause. */
function* checkGaps(subject: string, gaps: UsageGap[], window: TimeRange): Found {
  const inWindow = gaps.filter((gap) => measureOverlap(gap, window) > 0);
  for (const [reason, group] of groupBy(inWindow, (gap) => gap.reason)) {
    const [from, to] = [Math.min(...group.map((gap) => gap.from)), Math.max(...group.map((gap) => gap.to))];
    yield [
      reason,
      `Hours of ${subject} between ${formatTime(from)} and ${formatTime(to)} may be missing: ${GAP_CAUSES[reason]}.`,
    ];
  }
}

function* checkFigures({ query, window, lives, rows, installs, isSelected }: Facts): Found {
  if (window.from !== query.window.from || window.to !== query.window.to)
    yield [
      "WindowMoved",
      `Older hours are stored by whole days or months, so the window is ${formatTime(window.from)} to ${formatTime(window.to)}.`,
    ];
  const unaccounted = lives.filter(
    (life) => life.isUnaccounted && life.to < Math.min(window.to, query.now - READ_SECONDS),
  );
  for (const [subject, group] of groupBy(unaccounted, describeTenant))
    yield* checkGaps(
      subject,
      group.map(({ to }) => ({ from: to, to: query.now, reason: "EndUnknown" })),
      window,
    );
  for (const row of rows.filter(({ unpricedHours }) => unpricedHours > 0))
    yield [
      "PriceUnknown",
      `${formatCost(row.unpricedHours)} hours of ${describeTenant(row)}, pool ${row.pool}, have no cost: the type ${row.type} was removed before a price was recorded.`,
    ];
  for (const subject of new Set(rows.filter(({ pool }) => pool === OTHER_NAME).map(describeTenant)))
    yield [
      "NamesMerged",
      `The record of ${subject} was full, so its smallest pools or types are summed under ${OTHER_NAME}. Its total is exact.`,
    ];
  if (
    (query.tenant ?? query.namespace) !== undefined &&
    lives.length === 0 &&
    !installs.some(({ index }) => index?.tenants.some(isSelected))
  )
    yield [
      "NoSuchTenant",
      "No record or claim matches. Check the name. Once a shim is uninstalled, -n takes the namespace that its claims were in.",
    ];
}

function describeTenant({ namespace, tenant }: UsageTenant): string {
  return `${tenant ? `tenant ${tenant}` : "an unknown tenant"} in ${namespace}`;
}
