// e2e/charts/helm-keys.test.ts checks that Helm rejects the same values, in the same words.
import { expect, it } from "vitest";
import { parse } from "yaml";
import { formatPath } from "../problem.ts";
import { checkHelmKeys, checkPodSettings } from "./helm-keys.ts";

function listProblems(text: string) {
  const values = parse(`{${text}}`);
  return [...checkHelmKeys(values), ...checkPodSettings(values)].map(
    ({ path, message }) => `${formatPath(path)}: ${message}`,
  );
}

it.each([
  ["service: {type: a}", "service: has no effect"],
  ["service: {type: a}, controlPlane: {}", "service: has no effect"],
  ["rbac: {role: {}}", "rbac: has no effect"],
  ["rbac: {create: false}, isolation: {}", "rbac: has no effect"],
  ["priorityClassName: a, syncer: {}", "priorityClassName: is ambiguous"],
  ["podLabels: {a: b}, pod: {labels: {c: d}}", "podLabels: cannot be set together with pod.labels"],
  ["serviceAccount: {imagePullSecrets: []}", "serviceAccount.imagePullSecrets: is not a known key"],
  ["podLabels: {app.kubernetes.io/instance: a}", "podLabels.app.kubernetes.io/instance: is the chart's own"],
  ["pod: {labels: {nodeyard.dev/a: b}}, isolation: {}", "pod.labels.nodeyard.dev/a: is the chart's own"],
  ["pod: {annotations: {checksum/values: a}}", "pod.annotations.checksum/values: is the chart's own"],
  ["serviceAccount: {create: false, annotations: {a: b}}", "serviceAccount.annotations: has no effect"],
])("rejects %s", (text, start) => expect(listProblems(text)).toEqual([expect.stringContaining(start)]));

it.each([
  "nameOverride: '', service: {}, volumes: [], fsGroup: 0, ingress: null",
  "service: {type: a}, syncer: {}",
  "rbac: {role: {}}, controlPlane: {}",
  "priorityClassName: a, controlPlane: {}",
  "podLabels: {app.kubernetes.io/part-of: a}, pod: {labels: {}}",
  "podLabels: {pod-template-hash: a}, pod: {labels: {c: d}}, isolation: {}",
  "serviceAccount: {create: false, name: a, annotations: {}}",
  "serviceAccount: {annotations: {a: b}}",
])("accepts %s", (text) => expect(listProblems(text)).toEqual([]));
