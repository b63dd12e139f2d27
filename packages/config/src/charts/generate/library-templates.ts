// The library chart's generated templates, through which Helm reads the same lists as the services.
import { RBAC_RULES } from "@nodeyard/types";
import { POD_ALIASES, REFUSED_HELM_KEYS } from "../../common/helm-keys.ts";
import { CURRENT_VCLUSTER_KEYS, LEGACY_VCLUSTER_KEYS } from "../../common/vcluster-keys.ts";
import { getTextPaths } from "../../loader/text-paths.ts";
import { FORMATS } from "../../tenant-cluster/formats.ts";
import { IGNORED_SECTIONS } from "../../tenant-cluster/schema.ts";
import { DEFAULTS } from "../../tenant-cluster/settings.ts";
import { OPTIONAL_SECTIONS, UNSUPPORTED_KEYS } from "../../tenant-cluster/unsupported-keys.ts";
import { CHARTS } from "../charts.ts";

/** `nodeyard.rbac.NAME`, a YAML list of rules. */
export function renderRbacTemplates(): string {
  const templates = Object.entries(RBAC_RULES).map(
    ([name, rules]) =>
      `{{- define "nodeyard.rbac.${name}" }}\n${rules.map((rule) => `- ${JSON.stringify(rule)}\n`).join("")}{{- end }}\n`,
  );
  return templates.join("\n");
}

/** What the charts' checks must know of the schemas, as JSON. */
export function renderKeyTemplates(): string {
  const lists = Object.entries(CHARTS).map(([chart, { schema }]): [string, unknown[]] => [
    `textPaths.${chart}`,
    getTextPaths(schema).flatMap(({ steps, takesNumbers }) => (takesNumbers ? [steps] : [])),
  ]);
  lists.push(["vclusterKeys.current", CURRENT_VCLUSTER_KEYS], ["vclusterKeys.legacy", LEGACY_VCLUSTER_KEYS]);
  lists.push(["podAliases", Object.entries(POD_ALIASES)], ["refusedKeys", Object.entries(REFUSED_HELM_KEYS)]);
  return renderLists(lists);
}

/** The tables of tenant-cluster's checks, as JSON. */
export function renderClusterTemplates(): string {
  return renderLists([
    ["cluster.defaults", Object.entries(DEFAULTS)],
    ["cluster.unsupportedKeys", Object.entries(UNSUPPORTED_KEYS).map(([path, row]) => ({ path, ...row }))],
    ["cluster.optionalSections", OPTIONAL_SECTIONS],
    ["cluster.formats", FORMATS],
    ["cluster.ignoredSections", IGNORED_SECTIONS],
  ]);
}

function renderLists(lists: [string, unknown[]][]): string {
  const templates = lists.map(
    ([name, list]) =>
      `{{- define "nodeyard.${name}" -}}\n[\n${list.map((item) => JSON.stringify(item)).join(",\n")}\n]\n{{- end }}\n`,
  );
  return templates.join("\n");
}
