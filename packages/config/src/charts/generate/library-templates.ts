// The library chart's generated templates, through which Helm reads the same lists as the services.
import { RBAC_RULES } from "@nodeyard/types";
import { POD_ALIASES, REFUSED_HELM_KEYS } from "../../common/helm-keys.ts";
import { CURRENT_VCLUSTER_KEYS, LEGACY_VCLUSTER_KEYS } from "../../common/vcluster-keys.ts";
import { getTextPaths } from "../../loader/text-paths.ts";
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
  const templates = lists.map(
    ([name, list]) =>
      `{{- define "nodeyard.${name}" -}}\n[\n${list.map((item) => JSON.stringify(item)).join(",\n")}\n]\n{{- end }}\n`,
  );
  return templates.join("\n");
}
