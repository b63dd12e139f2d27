import { getValueAt, UsageError } from "@nodeyard/config";
import { packChart } from "@nodeyard/config/charts";
import { DNS_LABEL } from "@nodeyard/types";
import { stringify } from "yaml";
import { INJECT_ANNOTATION } from "./rewriting.ts";
import { VALUES_KEY } from "./secrets.ts";
import { loadValues, type Values, type ValuesInput } from "./values.ts";

export interface Release extends ValuesInput {
  name: string;
  failurePolicy: string;
}

/** The controller's Job is named helm-install-NAME. */
const MAX_NAME_LENGTH = 50;
const YAML_OPTIONS = { version: "1.1", lineWidth: 0, sortMapEntries: true, aliasDuplicateObjects: false } as const;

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
    throw new UsageError(`--failure-policy "${failurePolicy}" is not supported. Write abort or retry.`);
  const values = loadValues(release);
  // Any value may hold a password, as a cloud-init or a URL can. The controller reads Secrets of the HelmChart's namespace.
  const secret = {
    apiVersion: "v1",
    kind: "Secret",
    metadata: { name: `nodeyard-values-${name}`, namespace: "kube-system" },
    stringData: { [VALUES_KEY]: stringify(values, YAML_OPTIONS) },
  };
  const spec = {
    targetNamespace: namespace,
    createNamespace: true,
    failurePolicy,
    bootstrap: isCloudProvider(chart, values) || undefined,
    valuesSecrets: [{ name: secret.metadata.name, keys: [VALUES_KEY] }],
    chartContent: packChart(chart).toString("base64"),
  };
  const helmChart = {
    apiVersion: "helm.cattle.io/v1",
    kind: "HelmChart",
    metadata: { name, namespace: "kube-system", annotations: { [INJECT_ANNOTATION]: "false" } },
    spec,
  };
  const documents = [secret, helmChart].map((each) => stringify(each, { ...YAML_OPTIONS, sortMapEntries: false }));
  return `# Made by \`nodeyard manifests render ${chart}\`. Keep it the same on every server.\n${documents.join("---\n")}`;
}

/** A cloud provider must install before nodes are initialised. */
export function isCloudProvider(chart: string, values: Values): boolean {
  if (chart === "cloud-controller") return !getValueAt(values, "tenant.kubeconfigSecret");
  const tenantSecret =
    getValueAt(values, "global.nodeyard.tenant.kubeconfigSecret") ??
    getValueAt(values, "cloud-controller.tenant.kubeconfigSecret");
  return getValueAt(values, "autoNodes.cloudController") === true && !tenantSecret;
}
