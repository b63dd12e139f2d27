import { ApiError } from "@nodeyard/kube";
import { expect, it } from "vitest";
import {
  explainUnauthorized,
  type InfrastructureCluster,
  readClusterLocation,
  verifyAbsence,
  verifySameCluster,
} from "./clusters.ts";

const secret = { namespace: "n", name: "s" };

/** Without a UID, kube-system is forbidden to read. */
function buildCluster(server: string, uid?: string) {
  const get = async () => (uid ? { metadata: { uid } } : Promise.reject(new ApiError("GET", 403, {})));
  return { secret, server, client: { get, route: async () => ({ server }) } } as unknown as InfrastructureCluster;
}

it("a location names the Secret, the server and the cluster", async () => {
  expect(await readClusterLocation(buildCluster("a", "one"))).toEqual({
    secretNamespace: "n",
    secretName: "s",
    server: "a",
    cluster: "one",
  });
  expect(await readClusterLocation({} as InfrastructureCluster)).toEqual({});
});

it.each<[string, InfrastructureCluster, InfrastructureCluster, string | undefined]>([
  ["the same UID at a new address", buildCluster("a", "one"), buildCluster("b", "one"), undefined],
  ["another UID at the same address", buildCluster("a", "one"), buildCluster("a", "two"), "ClusterChanged"],
  ["no UID recorded, and the same address", buildCluster("a"), buildCluster("a", "one"), undefined],
  ["no UID recorded, and a new address", buildCluster("a"), buildCluster("b"), "ClusterChanged"],
  ["no UID to compare, and a new address", buildCluster("a", "one"), buildCluster("b"), "ClusterChanged"],
])("whether a machine's cluster has changed, with %s", async (...[, before, now, reason]) => {
  const location = await readClusterLocation(before);
  expect(await verifySameCluster(now, location).catch((error) => error.reason)).toBe(reason);
});

it.each([
  ["wrong", "right", "found"],
  ["right", "wrong", "found"],
  ["wrong", "wrong", "ClusterChanged"],
])("a VM is not absent if the kubeconfig is %s at the read and %s after it", async (first, then, outcome) => {
  const routes = { right: { server: "a" }, wrong: { server: "b" } };
  let route = routes[first];
  const read = async () => {
    const result = route === routes.right ? "found" : "absent";
    route = routes[then];
    return result;
  };
  const cluster = { secret, client: { route: async () => route } } as unknown as InfrastructureCluster;
  const verified = verifyAbsence(cluster, { server: "a" }, read, (result) => result === "absent");
  expect(await verified.catch((error) => error.reason)).toBe(outcome);
});

it("only a 401 for a Secret's kubeconfig says to renew it", () => {
  const [unauthorized, forbidden] = [401, 403].map((code) => new ApiError("GET", code, {}));
  expect(explainUnauthorized(unauthorized, buildCluster("a"))).toMatchObject({
    reason: "CredentialsRejected",
    message: expect.stringContaining("Secret n/s (401)"),
  });
  expect(explainUnauthorized(forbidden, buildCluster("a"))).toBe(forbidden);
  expect(explainUnauthorized(unauthorized, {} as InfrastructureCluster)).toBe(unauthorized);
});
