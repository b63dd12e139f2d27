import { ConfigMaps, Leases, Nodes } from "@nodeyard/types";
import { expect, it } from "vitest";
import { buildCollectionRequest, getObjectPath } from "./paths.ts";

it("addresses core, grouped and cluster-scoped objects", () => {
  const ref = { namespace: "team", name: "a" };
  expect(getObjectPath(ConfigMaps, ref)).toBe("/api/v1/namespaces/team/configmaps/a");
  expect(getObjectPath(Leases, ref)).toBe("/apis/coordination.k8s.io/v1/namespaces/team/leases/a");
  expect(getObjectPath(Nodes, ref)).toBe("/api/v1/nodes/a");
});

it("keeps a name within its own segment", () => {
  expect(getObjectPath(Nodes, { name: "../a?b" })).toBe("/api/v1/nodes/..%2Fa%3Fb");
});

it.each([
  ["team", "", '"" is not the name of an object'],
  ["team", ".", '"." is not the name of an object'],
  ["team", "..", '".." is not the name of an object'],
  ["..", "a", '".." is not the name of an object'],
  ["", "a", "ConfigMap a needs a namespace"],
  [undefined, "a", "ConfigMap a needs a namespace"],
])("refuses the namespace %j with the name %j", (namespace, name, message) => {
  expect(() => getObjectPath(ConfigMaps, { namespace, name })).toThrow(message);
});

it("lists across namespaces when none is given, with the selectors", () => {
  const query = { labelSelector: "a=b", fieldSelector: "metadata.name=c" };
  expect(buildCollectionRequest(ConfigMaps, query)).toEqual({ path: "/api/v1/configmaps", query });
});
