import { configSchema } from "@nodeyard/config/karpenter-shim";
import {
  type NodeClaim,
  type NodeProvider,
  parseSelector,
  type PublishedType,
  type ResourceList,
} from "@nodeyard/types";
import { describe, expect, it } from "vitest";
import { buildClaim, type LaunchRequest } from "../machines/claim.ts";
import { findTypeDrift } from "../machines/drift.ts";
import { resolveSettings } from "../settings.ts";
import { OfferingBackoffs } from "./backoff.ts";
import { listCandidates } from "./candidates.ts";
import { createCapacityLookup } from "./capacity.ts";
import { resolveKubeletSettings } from "./kubelet-settings.ts";
import { buildInstanceTypes, computeRevision } from "./offerings.ts";
import { InstanceTypeResolver, type PoolInstanceTypes } from "./resolver.ts";

const gpu = {
  name: "gpu",
  resources: { cpu: 2, memory: "4Gi", "nvidia.com/gpu": 1 },
  properties: { zone: "b", generation: "3" },
};
const large = {
  name: "large",
  resources: { cpu: 8, memory: "16Gi" },
  properties: { zone: "c", os: "debian, ubuntu", generation: "5" },
};
const small = { name: "small", resources: { cpu: 2, memory: "4Gi" }, properties: { zone: "b", account: "*" } };

function open(pool: object = {}, nodeTypes: PublishedType[] = [gpu, large, small], spec: NodeProvider["spec"] = {}) {
  const autoNodes = [{ provider: "vms", dynamic: [{ name: "pool", ...pool }] }];
  const settings = resolveSettings(configSchema.parse({ privateNodes: { autoNodes } }), "team");
  const provider = { metadata: { name: "vms" }, spec, status: { nodeTypes } };
  const kubelet = { current: resolveKubeletSettings(settings) };
  const resolver = new InstanceTypeResolver(
    { get: () => provider },
    settings,
    { get: () => undefined, revision: "" },
    kubelet,
  );
  const result = resolver.resolve(settings.pools.get("pool")!);
  const candidates = (requests: ResourceList = {}, selector = "") => {
    const claim = { metadata: {}, spec: { requirements: parseSelector(selector), resources: { requests } } };
    return [...listCandidates(claim as NodeClaim, result as PoolInstanceTypes, resolver.getLabelKeys())];
  };
  const names = "types" in result ? result.types.map(({ name }) => name) : result.message;
  return { settings, stock: result as PoolInstanceTypes, names, candidates };
}

describe("a pool's types", () => {
  it.each([
    [{ property: "zone", value: "b" }, "small gpu"],
    [{ property: "topology.kubernetes.io/zone", operator: "NotIn", value: "b" }, "large"],
    [{ property: "os", value: "ubuntu" }, "large"],
    [{ property: "account", value: "any" }, "small"],
    [{ property: "os", operator: "Exists" }, "large"],
    [{ property: "account", operator: "DoesNotExist" }, "large gpu"],
    [{ property: "generation", operator: "Gt", value: 3 }, "large"],
    [{ property: "generation", operator: "Gte", value: 3 }, "large gpu"],
    [{ property: "generation", operator: "Lt", value: 5 }, "gpu"],
    [{ property: "generation", operator: "Lte", value: 5 }, "large gpu"],
    [{ property: "vcluster.com/node-type", values: ["vms.gpu", "large"] }, "large gpu"],
  ])("under %j are %s", (requirement, names) => {
    expect(open({ nodeTypeSelector: [requirement] }).names).toEqual(names.split(" "));
  });

  it("are explained when there are none", () => {
    const explain = (...nodeTypeSelector: object[]) => open({ nodeTypeSelector }).names;
    expect(explain({ property: "zone", value: "d" })).toBe(
      'No node type of NodeProvider "vms" has zone=d. Its values are b, c.',
    );
    expect(explain({ property: "rack", value: "d" })).toContain("None has that property");
    expect(explain({ property: "zone", value: "b" }, { property: "os", value: "debian" })).toContain(
      "all of zone=b,os=debian",
    );
    expect(open({}, [small], { allowedNamespaces: ["other"] }).names).toContain("does not serve this tenant");
  });

  it.each([
    [{ "kubernetes.io/arch": "arm64" }, "kubernetes.io/arch=arm64"],
    [{ "topology.kubernetes.io/zone": "d" }, "topology.kubernetes.io/zone=d"],
    [{ zone: "b", generation: "5", os: "debian", account: "x", "node.kubernetes.io/instance-type": "gpu" }, "=gpu"],
    [{ "failure-domain.beta.kubernetes.io/region": "north" }, "set topology.kubernetes.io/region"],
  ])("are none for Karpenter with the nodeLabels %j", (nodeLabels, message) => {
    expect(open({ nodeLabels }).names).toEqual(expect.stringContaining(message));
  });

  it("stay with nodeLabels that one of them allows", () => {
    const nodeLabels = {
      zone: "c",
      team: "a",
      "beta.kubernetes.io/os": "linux",
      "vcluster.loft.sh/node-provider": "x",
    };
    expect(open({ nodeLabels }).names).toEqual(["small", "large", "gpu"]);
  });
});

describe("the candidates for a claim", () => {
  const names = (requests: ResourceList, selector = "") =>
    open()
      .candidates(requests, selector)
      .map(({ type }) => type.name);

  it("come cheapest first, with devices last", () => expect(names({ cpu: 1 })).toEqual(["small", "large", "gpu"]));
  it("have the devices that are asked for", () => expect(names({ "nvidia.com/gpu": 1 })).toEqual(["gpu"]));
  it("leave room for the kernel and the kubelet", () => expect(names({ memory: "3900Mi" })).toEqual(["large"]));
  it("meet requirements on their own labels, and ignore others", () =>
    expect(names({}, "zone=c,team=x")).toEqual(["large"]));

  it("take the value of a list that is asked for, and never a tenant's value for a wildcard", () => {
    expect(open().candidates({}, "os=ubuntu")).toMatchObject([
      { labels: { os: "ubuntu" }, properties: { os: "ubuntu" } },
    ]);
    const named = open({ nodeTypeSelector: [{ property: "account", value: "ours" }] });
    expect(named.candidates({}, "account=theirs")).toEqual([]);
    expect(named.candidates()).toMatchObject([{ properties: { account: "ours" } }]);
    expect(
      open({}, [small])
        .candidates({}, "account=theirs")
        .map(({ properties }) => properties),
    ).toEqual([{}]);
  });

  it("are labelled with the properties that can be labels", () => {
    const properties = {
      region: "north",
      note: "two words",
      "kubevirt.vcluster.com/network-nameservers": "10.0.0.1,10.0.0.2",
      "karpenter.sh/nodepool": "x",
      "node.kubernetes.io/instance-type": "other",
    };
    const [candidate] = open({}, [{ ...small, properties }]).candidates();
    expect([candidate?.properties, candidate?.labels]).toEqual([
      {},
      {
        region: "north",
        "topology.kubernetes.io/region": "north",
        "topology.kubernetes.io/zone": "global",
        "node.kubernetes.io/instance-type": "small",
        "vcluster.com/node-type": "small",
        "karpenter.sh/capacity-type": "on-demand",
        "kubernetes.io/arch": "amd64",
        "kubernetes.io/os": "linux",
        "vcluster.loft.sh/node-provider": "vms",
      },
    ]);
  });
});

describe("what Karpenter is offered", () => {
  const offered = (pool: object, types: PublishedType[], usage: ResourceList) => {
    const { stock: poolTypes } = open(pool, types);
    return buildInstanceTypes(poolTypes, createCapacityLookup(poolTypes.pool, usage, new OfferingBackoffs()), []).map(
      ({ name, offerings: [first] }) => `${name} ${first?.available} ${first?.reservationCapacity}`,
    );
  };

  it("is unavailable where it would pass a limit, or is sold out", () => {
    expect(offered({ limits: { cpu: 10 } }, [small, large, { ...gpu, available: 0 }], { cpu: 4 })).toEqual([
      "small true undefined",
      "large false undefined",
      "gpu false undefined",
    ]);
  });

  it("under deleteFirst is a full reservation only where giving back a machine would help", () => {
    const types = [small, large, { ...gpu, available: 0, full: true }, { ...gpu, name: "no-image", available: 0 }];
    expect(offered({ deleteFirst: true, limits: { cpu: 4 } }, types, { cpu: 4 })).toEqual([
      "small true 0",
      "large false 0",
      "gpu true 0",
      "no-image false 0",
    ]);
  });

  it.each([
    [{ overhead: { kubeReserved: { pods: 1 } } }, "InvalidKubeReserved"],
    [{ overhead: { kubeReserved: { cpu: -1 } } }, "InvalidKubeReserved"],
    [{ overhead: { kubeReserved: { memory: "4Gi" } } }, "NothingAllocatable"],
    [{ resources: { cpu: -2 } }, "NegativeResources"],
  ])("is unavailable for a type with %j", (change, reason) => {
    const types = [{ ...small, ...change }];
    expect(offered({}, types, {})).toEqual(["small false undefined"]);
    expect(open({}, types).stock.types).toMatchObject([{ reason }]);
  });

  it("never denies a deprecated label, which Karpenter would read as its successor", () => {
    const deprecated = "beta.kubernetes.io/instance-type";
    const { stock: poolTypes, candidates } = open({}, [small, { ...large, properties: { [deprecated]: "old" } }]);
    const types = buildInstanceTypes(poolTypes, createCapacityLookup(poolTypes.pool, {}, new OfferingBackoffs()), [
      deprecated,
    ]);
    expect(types.flatMap(({ requirements }) => requirements.map(({ key }) => key))).not.toContain(deprecated);
    expect(candidates()[1]?.labels[deprecated]).toBe("old");
  });

  it("keeps its revision until availability changes", () => {
    const { stock: poolTypes } = open({ limits: { nodes: 2 } });
    const at = (nodes: number) =>
      computeRevision(poolTypes, createCapacityLookup(poolTypes.pool, { nodes }, new OfferingBackoffs()), []);
    expect([at(0) === at(1), at(1) === at(2)]).toEqual([true, false]);
  });
});

describe("a machine", () => {
  const built = { ...large, templateHash: "a" };
  const { settings, stock: poolTypes, candidates } = open({ properties: { project: "p" } }, [built]);
  const order = { ...candidates()[0], pool: poolTypes.pool, nodeClaim: { metadata: {} }, target: {}, attempt: 0 };
  const claim = buildClaim(order as LaunchRequest, settings);

  it.each([
    ["nothing changed", {}, undefined],
    ["its memory is written another way", { resources: { cpu: "8", memory: "16384Mi" } }, undefined],
    ["its type's price changed, and it sold out", { cost: 1, available: 0, full: true }, undefined],
    ["its type gained a property", { properties: { ...large.properties, rack: "7" } }, undefined],
    ["its type is broken and has lost its size", { resources: {}, templateHash: undefined, available: 0 }, undefined],
    ["its template changed", { templateHash: "b" }, "TemplateChanged"],
    ["its type's reservation changed", { overhead: { kubeReserved: { cpu: 1 } } }, "TypeChanged"],
    ["its value left a list", { properties: { ...large.properties, os: "ubuntu, flatcar" } }, "PropertiesChanged"],
    ["its type is gone", { name: "other" }, "TypeNotInPool"],
  ])("when %s has drifted: %j, %s", (_, change, reason) => {
    expect(findTypeDrift(claim, open({ properties: { project: "p" } }, [{ ...built, ...change }]).stock)).toBe(reason);
  });

  it("has the shape that stored claims of its type have", () => expect(order.type?.shape).toBe("b7bdf28fb7348d8d"));

  it("has not drifted when its node does not name its provider", () => {
    const { "vcluster.loft.sh/node-provider": _, ...labels } = order.labels!;
    expect(findTypeDrift(buildClaim({ ...order, labels } as LaunchRequest, settings), poolTypes)).toBeUndefined();
  });

  it("has drifted when its pool's properties changed", () => {
    expect(findTypeDrift(claim, open({ properties: { project: "q" } }, [built]).stock)).toBe("PropertiesChanged");
  });
});

it("rests a failed offering for longer each time, counting a burst once", () => {
  let now = 0;
  const backoffs = new OfferingBackoffs(() => now);
  const offering = { provider: "vms", type: "small", zone: "a" };
  for (let burst = 0; burst < 5; burst++) backoffs.recordFailure(offering, "Broken");
  expect([backoffs.getReason(offering), backoffs.getReason({ ...offering, zone: "b" })]).toEqual(["Broken", undefined]);
  now = 30_000;
  expect(backoffs.getReason(offering)).toBeUndefined();
  backoffs.recordFailure(offering, "Broken");
  now += 30_000;
  expect(backoffs.getReason(offering)).toBe("Broken");
});
