import {
  formatPath,
  limitLines,
  locateProblems,
  parseYamlSource,
  quoteNumbers,
  readText,
  restoreSpellings,
  UsageError,
} from "@nodeyard/config";
import { getChart, packChart } from "@nodeyard/config/charts";
import { DNS_LABEL, isMap } from "@nodeyard/types";
import { stringify } from "yaml";
import { getChartTextPaths } from "../validate/spellings.ts";
import { INJECT_ANNOTATION } from "./rewriting.ts";
import { VALUES_KEY } from "./secrets.ts";

type Values = Record<string, unknown>;

export interface Release {
  chart: string;
  name: string;
  namespace: string;
  failurePolicy: string;
  files: string[];
  settings: string[];
}

/** The controller's Job is named helm-install-NAME. */
const MAX_NAME_LENGTH = 50;
const STYLE = { version: "1.1", lineWidth: 0, sortMapEntries: true, aliasDuplicateObjects: false } as const;

/** The same input gives the same bytes, so that servers can be compared. */
export function renderHelmChart(release: Release): string {
  const { chart, name, namespace, failurePolicy } = release;
  // An Addon is named by its file's name up to the first dot.
  if (!DNS_LABEL.test(name) || name.length > MAX_NAME_LENGTH)
    throw new UsageError(
      `--name "${name}" cannot be used. Write at most ${MAX_NAME_LENGTH} lower-case letters, digits and "-".`,
    );
  if (!DNS_LABEL.test(namespace))
    throw new UsageError(`--namespace "${namespace}" is not a namespace. Use lower-case letters, digits and "-".`);
  // The controller's default, reinstall, uninstalls a release whose upgrade has failed.
  if (!["abort", "retry"].includes(failurePolicy))
    throw new UsageError(`--failure-policy "${failurePolicy}" is not offered. Write abort or retry.`);
  const values = loadValues(release);
  // Any value may hold a password, as a cloud-init or a URL can. The controller reads Secrets of the HelmChart's namespace.
  const secret = {
    apiVersion: "v1",
    kind: "Secret",
    metadata: { name: `nodeyard-values-${name}`, namespace: "kube-system" },
    stringData: { [VALUES_KEY]: stringify(values, STYLE) },
  };
  const spec = {
    targetNamespace: namespace,
    createNamespace: true,
    failurePolicy,
    bootstrap: isCloudProvider(chart, values) || undefined,
    valuesSecrets: [{ name: secret.metadata.name, keys: [VALUES_KEY] }],
    chartContent: packChart(chart).toString("base64"),
  };
  const object = {
    apiVersion: "helm.cattle.io/v1",
    kind: "HelmChart",
    metadata: { name, namespace: "kube-system", annotations: { [INJECT_ANNOTATION]: "false" } },
    spec,
  };
  const documents = [secret, object].map((each) => stringify(each, { ...STYLE, sortMapEntries: false }));
  return `# Made by \`nodeyard manifests render ${chart}\`. Keep it the same on every server.\n${documents.join("---\n")}`;
}

/** It must then install before nodes are initialised. */
function isCloudProvider(chart: string, values: Values): boolean {
  if (chart === "cloud-controller") return !at(values, "tenant.kubeconfigSecret");
  const servesAnother =
    at(values, "global.nodeyard.tenant.kubeconfigSecret") ?? at(values, "cloud-controller.tenant.kubeconfigSecret");
  return at(values, "autoNodes.cloudController") === true && !servesAnother;
}

/** A mistake would otherwise show only in the log of a Job that is tried a thousand times. */
function loadValues({ chart, namespace, files, settings }: Release): Values {
  const rules = getChart(chart);
  const sources = files.map((file) => ({ file, source: parseYamlSource(file, readText(file)) }));
  for (const { file } of sources.filter(({ source }) => !isMap(source.value)))
    throw new UsageError(`${file}:1: the file: is not a map. Write keys and their values.`);
  const textPaths = getChartTextPaths(chart);
  for (const { source } of sources) restoreSpellings(source, () => textPaths);
  const values = [
    ...sources.map(({ source }) => source.value),
    ...settings.flatMap((list) => list.split(",")).map(parseSetting),
  ].reduce(mergeValues, {}) as Values;
  quoteNumbers(textPaths, values);
  const lines = rules.validate(values, namespace).map((problem) => {
    const origin = sources.findLast(({ source }) => at(source.value, problem.path.map(String)) !== undefined);
    const place = origin ? `${origin.file}:${locateProblems(origin.source, [problem])[0]?.line}: ` : "";
    return `${place}${formatPath(problem.path)}: ${problem.message}`;
  });
  const registry = `${chart === "nodeyard" ? "global.nodeyard." : ""}image.registry`;
  if (!at(values, registry))
    lines.push(`${registry}: is missing. No image is published: pass --set ${registry}=REGISTRY.`);
  if (lines.length > 0) throw new UsageError(limitLines(lines).join("\n"));
  return values;
}

function parseSetting(setting: string): unknown {
  const [, key, text = ""] = /^([\w.-]+)=([^{]*)$/.exec(setting) ?? [];
  if (!key)
    throw new UsageError(
      `--set "${setting}" is not understood. Write KEY.KEY=VALUE, and put lists into a file for --values.`,
    );
  const value: unknown = /^(true|false|0|[1-9]\d{0,14})$/.test(text) ? JSON.parse(text) : text;
  return key.split(".").reduceRight((inner, step) => ({ [step]: inner }), value);
}

/** As Helm merges: maps by key, and all else whole. */
function mergeValues(under: unknown, over: unknown): unknown {
  if (!isMap(under) || !isMap(over)) return over;
  return {
    ...under,
    ...Object.fromEntries(Object.entries(over).map(([key, value]) => [key, mergeValues(under[key], value)])),
  };
}

function at(values: unknown, path: string | string[]): unknown {
  const steps = typeof path === "string" ? path.split(".") : path;
  return steps.reduce((inner, step) => (inner as Values | undefined)?.[step], values);
}
