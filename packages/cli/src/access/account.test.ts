import { buildMaintenancePolicy } from "@nodeyard/types";
import { expect, it } from "vitest";
import { buildAccountObjects } from "./account.ts";

const rules = [{ apiGroups: [""], resources: ["pods"], verbs: ["get"] }];
const account = { namespace: "ns", name: "bot", grants: { "": rules, vms: rules, old: [] } };
const ROLE = "access.bot.ns.nodeyard.dev";

it("has a role and a binding for each grant, and deletes those of an empty one", () => {
  expect(
    buildAccountObjects(account).map(({ object: { kind, metadata }, isWanted }) => [
      kind,
      metadata.namespace,
      metadata.name,
      isWanted,
    ]),
  ).toEqual([
    ["ServiceAccount", "ns", "bot", true],
    ["ClusterRole", undefined, ROLE, true],
    ["ClusterRoleBinding", undefined, ROLE, true],
    ["Role", "vms", ROLE, true],
    ["RoleBinding", "vms", ROLE, true],
    ["Role", "old", ROLE, false],
    ["RoleBinding", "old", ROLE, false],
  ]);
});

it("binds a role of another namespace to the account", () => {
  const [role, binding] = buildAccountObjects(account).slice(3);
  expect(role?.object).toMatchObject({ rules });
  expect(binding?.object).toEqual({
    apiVersion: "rbac.authorization.k8s.io/v1",
    kind: "RoleBinding",
    metadata: { namespace: "vms", name: ROLE, labels: { "app.kubernetes.io/part-of": "nodeyard" } },
    roleRef: { apiGroup: "rbac.authorization.k8s.io", kind: "Role", name: ROLE },
    subjects: [{ kind: "ServiceAccount", namespace: "ns", name: "bot" }],
  });
});

it("gives admission policies their kinds, so that a dry run can be applied", () => {
  const objects = buildAccountObjects({ ...account, grants: {}, policies: buildMaintenancePolicy("vms") });
  expect(objects.map(({ object }) => object.kind)).toEqual([
    "ServiceAccount",
    "ValidatingAdmissionPolicy",
    "ValidatingAdmissionPolicyBinding",
  ]);
});
