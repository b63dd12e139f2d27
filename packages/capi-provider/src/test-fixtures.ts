import type { Machine } from "@nodeyard/provider";
import type { MachineClaim } from "@nodeyard/types";

export function buildTestMachine(spec: Partial<MachineClaim["spec"]> = {}, status?: MachineClaim["status"]): Machine {
  const own = { providerRef: "capi", typeRef: "small", tenant: "team", pool: "pool", joinSecretRef: { name: "m1" } };
  return {
    claim: { metadata: { namespace: "claims", name: "m1", uid: "uid-1" }, spec: { ...own, ...spec }, status },
    location: { namespace: "capi", name: "m1", clusterName: "nodes", group: "example.org", kind: "TestMachine" },
  };
}
