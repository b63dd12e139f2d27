// The rules that no table holds. They read values that have their defaults, and whose keys have passed one by one.
// `cluster.checkRules` in the chart has the same, and e2e/charts compares the two.
import { parseIPv4Range } from "@nodeyard/types";
import { getValueAt } from "../common/vcluster-keys.ts";
import type { Problem } from "../problem.ts";
import { findValues } from "./key-paths.ts";

const readText = (values: unknown, path: string): string => String(getValueAt(values, path));
const buildProblem = (path: string, message: string): Problem => ({ path: path.split("."), message });

export function findConflicts(values: unknown, namespace: string): Problem[] {
  return [
    ...checkRanges(values),
    ...checkNodePorts(values),
    ...checkSecrets(values, namespace),
    ...checkOthers(values, namespace),
  ];
}

function* checkRanges(values: unknown): Generator<Problem> {
  const flags = readText(values, "controlPlane.distro.k8s.controllerManager.extraArgs");
  const nodeLength = Number([...flags.matchAll(/--node-cidr-mask-size(?:-ipv4)?[=,](\d+)/g)].at(-1)?.[1] ?? 24);
  const pods = parseIPv4Range(readText(values, "networking.podCIDR"));
  const services = parseIPv4Range(readText(values, "networking.serviceCIDR"));
  const limits = [
    // The controller manager hands out at most 2^16 ranges.
    ["podCIDR", pods, Math.max(nodeLength - 16, 0), nodeLength, `to give each node a /${nodeLength}`],
    // The API server hands out at most 2^20 addresses, and DNS has the tenth.
    ["serviceCIDR", services, 12, 28, "for the API server"],
  ] as const;
  for (const [key, { address, start, length }, min, max, purpose] of limits) {
    const path = `networking.${key}`;
    if (length < min || length > max)
      yield buildProblem(path, `is too ${length < min ? "large" : "small"} ${purpose}. Write /${min} to /${max}.`);
    else if (address !== start)
      yield buildProblem(path, "does not start at the first address of its range. Write that address.");
  }
  if (pods.address < services.address + services.size && services.address < pods.address + pods.size)
    yield buildProblem("networking.podCIDR", "overlaps networking.serviceCIDR. Move one of them.");
}

function* checkNodePorts(values: unknown): Generator<Problem> {
  const fallback = getValueAt(values, "controlPlane.endpoint") ? "ClusterIP" : "LoadBalancer";
  if ((getValueAt(values, "controlPlane.service.spec.type") ?? fallback) !== "ClusterIP") return;
  for (const path of ["controlPlane.service.httpsNodePort", "controlPlane.service.konnectivityNodePort"]) {
    if (getValueAt(values, path))
      yield buildProblem(
        path,
        "has no effect on a Service of type ClusterIP. Set spec.type to NodePort, or remove it.",
      );
  }
}

function* checkSecrets(values: unknown, namespace: string): Generator<Problem> {
  // Only Helm knows the release's name. It is usually that of its namespace.
  const taken = new Set<unknown>([`vc-${namespace}`]);
  for (const { path, value } of findValues(values, "exportKubeConfig.additionalSecrets[]")) {
    if ((getValueAt(value, "namespace") || namespace) !== namespace) {
      const message = `is not the release's, ${namespace}, and the sidecar may write only there. Remove it, and copy the Secret.`;
      yield { path: [...path, "namespace"], message };
    }
    const name = getValueAt(value, "name");
    if (taken.has(name)) yield { path: [...path, "name"], message: "is taken by another kubeconfig. Choose another." };
    taken.add(name);
  }
}

function* checkOthers(values: unknown, namespace: string): Generator<Problem> {
  const ranges = [...readText(values, "backups.schedule").matchAll(/(\d+)-(\d+)/g)];
  if (ranges.some(([, first, last]) => Number(first) > Number(last)))
    yield buildProblem("backups.schedule", "has a range that runs backwards. Write its lower end first.");
  if (getValueAt(values, "claimNamespace") === namespace) {
    const message = "is the release's own, where providers could read the tenant's kubeconfig. Name another.";
    yield buildProblem("claimNamespace", message);
  }
  if (getValueAt(values, "loadBalancer.backEnd") !== "host") return;
  if (!getValueAt(values, "controlPlane.advanced.cloudControllerManager.enabled")) {
    const message = "needs controlPlane.advanced.cloudControllerManager.enabled. Switch that on, or write none.";
    yield buildProblem("loadBalancer.backEnd", message);
  }
}
