import type { CapiCluster, Labels } from "@nodeyard/types";
import { expect, it } from "vitest";
import { buildTestMachine } from "../test-fixtures.ts";
import { selectAnyCluster, selectCluster, selectFailureDomain } from "./choice.ts";

const READY = { initialization: { infrastructureProvisioned: true }, conditions: [] };
const [NAMESPACE, TENANT] = ["nodeyard.dev/claim-namespace", "nodeyard.dev/tenant"];
const controlPlaneRef = { apiGroup: "g", kind: "K", name: "n" };

function buildCluster(name: string, labels?: Labels, rest: Partial<CapiCluster> = {}): CapiCluster {
  return { metadata: { namespace: "capi", name, labels }, status: READY, ...rest };
}

function attempt(choose: () => string | undefined) {
  try {
    return choose();
  } catch (error) {
    return (error as { reason: string }).reason;
  }
}

const shared = buildCluster("shared");
const own = buildCluster("own", { [NAMESPACE]: "claims" }, { spec: { controlPlaneRef } });
const connected = { ...READY, conditions: [{ type: "RemoteConnectionProbe", status: "True" as const }] };

it.each<[string, CapiCluster[], string, string]>([
  ["no Cluster", [], "ClusterNotFound", "ClusterNotFound"],
  ["a shared one", [shared], "shared", "shared"],
  ["its own and a shared one", [shared, own], "own", "shared"],
  ["its own, paused", [shared, { ...own, spec: { paused: true } }], "ClusterNotReady", "shared"],
  ["another namespace's", [buildCluster("b", { [NAMESPACE]: "b", [TENANT]: "team" })], "ClusterNotFound", "b"],
  ["its neighbour's", [buildCluster("b", { [NAMESPACE]: "claims", [TENANT]: "b" })], "ClusterNotFound", "b"],
  ["only a tenant's name", [buildCluster("b", { [TENANT]: "team" })], "ClusterNotFound", "ClusterNotFound"],
  ["a control plane", [buildCluster("b", {}, { spec: { controlPlaneRef } })], "ClusterNotFound", "ClusterNotFound"],
  ["a topology", [buildCluster("b", {}, { spec: { topology: {} } }), shared], "shared", "shared"],
  ["a kubeconfig", [buildCluster("b", {}, { status: connected })], "ClusterNotFound", "ClusterNotFound"],
  ["two shared ones", [shared, buildCluster("b")], "ClusterAmbiguous", "ClusterAmbiguous"],
  ["two shared ones and its own", [shared, buildCluster("b"), own], "own", "own"],
  ["no infrastructure", [{ ...shared, status: { conditions: [] } }], "ClusterNotReady", "ClusterNotReady"],
  [
    "a deletion",
    [{ ...shared, metadata: { name: "b", deletionTimestamp: "t" } }],
    "ClusterNotReady",
    "ClusterNotReady",
  ],
])("the Cluster for a claim, and for any claim, with %s", (_, clusters, forClaim, forAny) => {
  expect(attempt(() => selectCluster(clusters, "capi", buildTestMachine().claim).metadata.name)).toBe(forClaim);
  expect(attempt(() => selectAnyCluster(clusters, "capi").metadata.name)).toBe(forAny);
});

it.each<[Labels | undefined, Labels | undefined, string | undefined]>([
  [undefined, undefined, undefined],
  [{ zone: "east" }, undefined, "east"],
  [{ zone: "fixed-by-the-template" }, undefined, undefined],
  [{ zone: "east,north" }, { "topology.kubernetes.io/zone": "east" }, "east"],
  [{ zone: "east,north" }, { zone: "north" }, "UnknownZone"],
])("the failure domain of a type with %j and a claim with %j is %s", (declared, properties, expected) => {
  const cluster = { ...shared, status: { failureDomains: [{ name: "east" }] } };
  const clusterAPI = { clusterRef: { namespace: "capi" }, nodeTypes: [{ name: "small", properties: declared }] };
  const provider = { metadata: { name: "capi" }, spec: { clusterAPI } };
  expect(attempt(() => selectFailureDomain(cluster, provider, buildTestMachine({ properties }).claim))).toBe(expected);
});
