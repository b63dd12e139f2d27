import { expect, it } from "vitest";
import type { Grants } from "./account.ts";
import { buildInfrastructureGrants, buildTenantGrants } from "./grants.ts";

const isAllowed = (grants: Grants, namespace: string, verb: string, resource: string) =>
  grants[namespace]?.some(({ verbs, resources }) => verbs.includes(verb) && resources?.includes(resource)) ?? false;

it.each([
  [undefined, ["", "kube-node-lease", "kube-system"]],
  [["shared-nodes"], ["", "kube-node-lease"]],
  [["auto-nodes"], ["", "kube-system"]],
  [["cloud-controller"], [""]],
  [["shared-nodes,auto-nodes"], ["", "kube-node-lease", "kube-system"]],
  [
    ["cloud-controller", "auto-nodes"],
    ["", "kube-system"],
  ],
])("--for %j has rules in %j, and revokes the rest", (lists, namespaces) => {
  const grants = buildTenantGrants(lists);
  expect(Object.keys(grants)).toEqual(["", "kube-node-lease", "kube-system"]);
  expect(Object.keys(grants).filter((namespace) => grants[namespace]!.length > 0)).toEqual(namespaces);
});

it.each([
  ["shared-nodes", "", "create", "nodes", true],
  ["shared-nodes", "", "delete", "pods", false],
  ["auto-nodes", "", "delete", "pods", true],
  ["auto-nodes", "kube-system", "create", "secrets", true],
  ["auto-nodes", "kube-system", "list", "secrets", false],
  ["auto-nodes", "", "get", "secrets", false],
  ["cloud-controller", "", "watch", "services", true],
])("--for %s in the namespace %j may %s %s: %j", (use, namespace, verb, ...[resource, expected]) => {
  expect(isAllowed(buildTenantGrants([use]), namespace, verb, resource)).toBe(expected);
});

it.each(["nodes", "", "auto-nodes,", "toString"])("refuses --for %j", (list) => {
  expect(() => buildTenantGrants([list])).toThrow("Write some of shared-nodes, auto-nodes, cloud-controller.");
});

it("lets an infrastructure account create VMs in its namespace alone", () => {
  const grants = buildInfrastructureGrants("vms");
  expect(Object.keys(grants)).toEqual(["", "vms"]);
  expect(["", "vms"].map((namespace) => isAllowed(grants, namespace, "create", "virtualmachines"))).toEqual([
    false,
    true,
  ]);
});
