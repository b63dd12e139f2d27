import type { MachineClaim } from "@nodeyard/types";
import { expect, it } from "vitest";
import { createCloudProvider } from "./cloud-provider.ts";
import { createRecordingClient, fakeClaim, fakeLister, setUpPool, small } from "./test-fixtures.ts";

function createProvider({ cached = [], live }: { cached?: MachineClaim[]; live?: MachineClaim } = {}) {
  return createCloudProvider({
    ...setUpPool({}, [small]),
    host: createRecordingClient([], { MachineClaim: live }),
    claims: fakeLister(...cached),
    nodeClaims: fakeLister(),
    nodes: fakeLister(),
    capacity: { createLookup: () => () => ({ count: 1, isHealthy: true }) },
    launcher: { launch: async () => fakeClaim() },
    findDrift: () => "TemplateChanged",
    deleteOnceDrained: async () => undefined,
  });
}
const claim = fakeClaim({ annotations: { nodeLabels: '{"zone":"b"}' } });
const query = { nodeClass: "pool", labelKeys: [], revision: "" };

it("describes a machine by its claim and its type", async () => {
  expect(await createProvider({ live: claim }).Get({ providerID: "nodeyard://team/m" })).toMatchObject({
    metadata: { name: "m", labels: { zone: "b" } },
    status: { providerID: "nodeyard://team/m", capacity: { cpu: 2, memory: "4Gi" } },
  });
});

it.each([
  ["is only in the cache", "nodeyard://team/m", undefined],
  ["is in another namespace", "nodeyard://other/m", claim],
  ["is another tenant's", "nodeyard://team/m", { ...claim, spec: { ...claim.spec, tenant: "other" } }],
  ["has a provider ID that is not ours", "m", claim],
])("answers NotFound for a machine that %s", async (_, providerID, live) => {
  await expect(createProvider({ cached: [claim], live }).Delete({ providerID })).rejects.toMatchObject({
    kind: "NotFound",
  });
});

it("sends the types only when the bridge has another revision", () => {
  const provider = createProvider();
  const { revision, types } = provider.GetInstanceTypes(query);
  expect(types).toMatchObject([{ name: "small" }]);
  expect(provider.GetInstanceTypes({ ...query, revision })).toEqual({ revision });
});

it("offers a removed pool's types as unavailable, until its machines are gone", () => {
  const removed = { ...query, nodeClass: "removed" };
  expect(createProvider({ cached: [claim, claim] }).GetInstanceTypes(removed).types).toMatchObject([
    { name: "small", offerings: [{ available: false }] },
  ]);
  expect(() => createProvider().GetInstanceTypes(removed)).toThrow("the host has no pool named removed");
});

it("reports no drift for a machine that it does not know", () => {
  const reasons = ["m", "other"].map((name) =>
    createProvider({ cached: [claim] }).IsDrifted({ providerID: `nodeyard://team/${name}` }),
  );
  expect(reasons).toEqual(["TemplateChanged", ""]);
});

it("gives Karpenter repair.after in nanoseconds", () => {
  expect(createProvider().Settings().repairPolicies).toMatchObject([
    { conditionStatus: "False", tolerationDuration: 1_200_000_000_000 },
    { conditionStatus: "Unknown", tolerationDuration: 1_200_000_000_000 },
  ]);
});
