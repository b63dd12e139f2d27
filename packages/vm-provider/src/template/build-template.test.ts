import { buildVmTemplate, getNodeType, getRequiredTerms, resolveVmOptions } from "@nodeyard/auto-nodes/node-types";
import { describe, expect, it } from "vitest";
import { buildProvider, buildTemplate, withInstance } from "../testing/objects.ts";

const toManifest = (...args: Parameters<typeof withInstance>) => withInstance(...args).virtualMachineTemplate;
const buildInstance = (...args: Parameters<typeof buildTemplate>) => buildTemplate(...args).manifest.spec.template.spec;

describe("a node type", () => {
  const resources = { limits: { memory: "1Gi" }, requests: { memory: "1Gi" } };
  const sized = {
    image: "os:1",
    virtualMachineTemplate: toManifest({ domain: { cpu: { sockets: 2, cores: 3 }, resources } }),
  };

  it("overrides its template's size everywhere, in whole CPUs", () => {
    expect(buildInstance({ resources: { cpu: "1500m", memory: "8Gi" } }, sized).domain).toMatchObject({
      cpu: { sockets: 1, cores: 2, threads: 1 },
      memory: { guest: "8Gi" },
      resources: { limits: { memory: "8Gi" }, requests: { memory: "8Gi" } },
    });
  });

  it("has on Harvester only limits, and all its CPUs in one socket", () => {
    const { cpu, memory, resources } = buildInstance({ resources: {} }, sized, "harvester").domain!;
    expect([cpu, memory, resources]).toEqual([
      { sockets: 1, cores: 6, threads: 1 },
      undefined,
      { limits: { cpu: "6", memory: "1Gi" } },
    ]);
  });

  it("takes its CPUs from its template's limits if that has no topology", () => {
    const type = withInstance({ domain: { resources: { limits: { cpu: "2500m" }, requests: { cpu: 1 } } } });
    expect(buildInstance(type).domain?.cpu).toEqual({ sockets: 1, cores: 3, threads: 1 });
  });

  it.each([
    ["kubeVirt", undefined, "Always"],
    ["kubeVirt", "Manual", "Always"],
    ["kubeVirt", "Once", "Once"],
    ["harvester", "Halted", "RerunOnFailure"],
  ] as const)("on %s with the run strategy %s gets %s", (platform, runStrategy, expected) => {
    expect(buildTemplate(withInstance({}, { runStrategy }), undefined, platform).manifest.spec.runStrategy).toBe(
      expected,
    );
  });

  it("replaces its template's first network, and gives the others a namespace", () => {
    const networks = [
      { name: "old", pod: {} },
      { name: "san", multus: { networkName: "san" } },
    ];
    const interfaces = networks.map(({ name }) => ({ name }));
    const instance = buildInstance({
      network: "net/lan",
      ...withInstance({ networks, domain: { devices: { interfaces } } }),
    });
    expect(instance.networks).toEqual([
      { name: "default", multus: { networkName: "net/lan" } },
      { name: "san", multus: { networkName: "vms/san" } },
    ]);
    expect(instance.domain?.devices?.interfaces).toEqual([
      { name: "default", model: "virtio", bridge: {} },
      { name: "san" },
    ]);
  });

  it.each([
    ["kubeVirt", "gpus"],
    ["harvester", "hostDevices"],
  ] as const)("lists its devices on %s under %s", (platform, list) => {
    expect(
      buildInstance({ devices: [{ deviceName: "a/b", count: 2 }] }, undefined, platform).domain?.devices?.[list],
    ).toEqual([
      { name: "nodeyard-device-0", deviceName: "a/b" },
      { name: "nodeyard-device-1", deviceName: "a/b" },
    ]);
  });

  it("selects the hosts of its claim's zone, and those with no zone", () => {
    const provider = buildProvider();
    const { manifest } = buildVmTemplate(resolveVmOptions(provider, getNodeType(provider, "t"), { zone: "a" }));
    expect(getRequiredTerms(manifest.spec.template.spec)).toEqual([
      { matchExpressions: [{ key: "topology.kubernetes.io/zone", operator: "In", values: ["a"] }] },
      { matchExpressions: [{ key: "topology.kubernetes.io/zone", operator: "DoesNotExist" }] },
    ]);
  });

  it("leaves the size to its instancetype", () => {
    const { cpu, resources } = buildInstance({ instancetype: { name: "u1" } }, sized).domain!;
    expect([cpu, resources]).toEqual([{}, { limits: {}, requests: {} }]);
  });

  it("drifts with what its VMs are made from, and with nothing else", () => {
    const changes = [{ resources: { memory: "2Gi" } }, { image: "os:2" }, { diskSize: "9Gi" }, { network: "lan" }];
    const harmless = [{}, { cost: 1 }, { ignore: ["NoHostMatches"] }, { properties: { rack: "7" } }];
    for (const kind of ["kubeVirt", "harvester"] as const) {
      const hashes = (types: object[]) => new Set(types.map((type) => buildTemplate(type, undefined, kind).hash));
      expect([hashes(harmless).size, hashes([{}, ...changes]).size]).toEqual([1, 5]);
    }
  });

  it("keeps the hashes that its running nodes were given", () => {
    const type = { diskSize: "9Gi", network: "lan", devices: [{ deviceName: "a/b" }] };
    expect((["kubeVirt", "harvester"] as const).map((kind) => buildTemplate(type, undefined, kind).hash)).toEqual([
      "29a25cd3b83e75b4",
      "a60ebfd69e8958ed",
    ]);
  });

  it("merges maps, replaces lists and removes what is null", () => {
    const base = toManifest({ nodeSelector: { a: "1", b: "2" }, tolerations: [{ key: "x" }] });
    const mergeVirtualMachineTemplate = toManifest({ nodeSelector: { b: null, c: true }, tolerations: [{ key: "y" }] });
    const { nodeSelector, tolerations } = buildInstance(
      { mergeVirtualMachineTemplate, tolerations: ["z:NoSchedule"] },
      { image: "os:1", virtualMachineTemplate: base },
    );
    expect([nodeSelector, tolerations?.map(({ key }) => key)]).toEqual([{ a: "1", c: "true" }, ["y", "z"]]);
  });

  it("adds its hostSelector to each of its template's terms", () => {
    const terms = ["a", "b"].map((key) => ({ matchExpressions: [{ key, operator: "Exists" }] }));
    const affinity = { nodeAffinity: { requiredDuringSchedulingIgnoredDuringExecution: { nodeSelectorTerms: terms } } };
    const type = {
      virtualMachineTemplate: toManifest({ affinity }),
      hostSelector: [{ key: "n", operator: "Gt", values: [4] }],
    };
    expect(
      buildInstance(type).affinity?.nodeAffinity?.requiredDuringSchedulingIgnoredDuringExecution?.nodeSelectorTerms,
    ).toEqual(
      terms.map((term) => ({
        matchExpressions: [...term.matchExpressions, { key: "n", operator: "Gt", values: ["4"] }],
      })),
    );
  });

  it.each([
    [
      { image: "https://images.example/os.img", diskSize: "9Gi" },
      { source: { http: { url: "https://images.example/os.img" } } },
    ],
    [{ diskSize: "9Gi" }, { source: { registry: { url: "docker://os:1" } } }],
    [{ dataSource: "os", diskSize: "9Gi" }, { sourceRef: { kind: "DataSource", namespace: "vms", name: "os" } }],
    [
      {
        properties: { "kubevirt.vcluster.com/image-datasource": "i/os", "kubevirt.vcluster.com/root-disk-size": "9Gi" },
      },
      { sourceRef: { namespace: "i" } },
    ],
  ])("imports its disk for %j", (type, spec) => {
    expect(buildTemplate(type).manifest.spec.dataVolumeTemplates).toMatchObject([
      { spec: { ...spec, storage: { resources: { requests: { storage: "9Gi" } } } } },
    ]);
  });

  const term = (written: object) => ({
    virtualMachineTemplate: toManifest({
      affinity: { nodeAffinity: { requiredDuringSchedulingIgnoredDuringExecution: { nodeSelectorTerms: [written] } } },
    }),
  });
  it.each([
    [{ resources: {} }, "has no memory"],
    [{ image: "https://images.example/os.img" }, "Set diskSize"],
    [
      { virtualMachineTemplate: toManifest({ volumes: [{ name: "c", cloudInitNoCloud: { userData: "x" } }] }) },
      "cloud-init volume with user data",
    ],
    [{ virtualMachineTemplate: toManifest({ volumes: "none" }) }, "is not shaped like a VirtualMachine"],
    [
      term({ matchExpressions: [{ key: "k", operator: "in", values: ["v"] }] }),
      /node affinity on k is not valid.*"In"/,
    ],
    [{ virtualMachineTemplate: toManifest({ nodeSelector: { v: 1.1 } }) }, "nodeSelector v has the number 1.1"],
    [term({ matchExpressions: [{ key: "v", operator: "In", values: [1] }] }), "affinity on v has the number 1"],
    [
      { virtualMachineTemplate: { metadata: { labels: { "harvesterhci.io/maintain-mode-strategy": "Shutdown" } } } },
      "maintain-mode-strategy makes Harvester shut the VM down",
    ],
    [{ hostSelector: [{ key: "k", operator: "In" }] }, "hostSelector[0]: has nothing for In"],
    [{ properties: { "kubevirt.vcluster.com/network-cidr": "10.0.0.0/8" } }, "network-cidr is not supported"],
    [{ properties: { "kubevirt.vcluster.com/root-disk-size": "40GB" } }, "Did you mean 40Gi?"],
  ])("is refused with a fix (%#)", (type, message) => {
    expect(() => buildTemplate(type)).toThrow(message);
  });

  it("is refused when its VMs would share a boot disk or a MAC address", () => {
    const volumes = [{ name: "os", persistentVolumeClaim: { claimName: "exported" } }];
    expect(() => buildTemplate({ virtualMachineTemplate: toManifest({ volumes }) }, {})).toThrow("boot from one disk");
    const virtualMachineTemplate = toManifest({
      networks: [{ name: "lan", multus: { networkName: "lan" } }],
      domain: { devices: { interfaces: [{ name: "lan", macAddress: "02:00:00:00:00:01" }] } },
    });
    expect(() => buildTemplate({ virtualMachineTemplate })).toThrow("macAddress on the network lan");
    expect(() => buildTemplate({ virtualMachineTemplate, maxCapacity: 1 })).not.toThrow();
  });

  it("is refused when it names another cluster, and would be built on the host", () => {
    const clusterRef = { namespace: "vms", cluster: "edge" };
    expect(() => buildTemplate({}, { image: "os:1", clusterRef })).toThrow("clusterRef.cluster names edge");
    expect(() =>
      buildTemplate({}, { image: "os:1", clusterRef: { ...clusterRef, kubeconfigSecretRef: {} } }),
    ).not.toThrow();
  });

  it("is refused with no disk, and on Harvester with an instancetype or a term that would be dropped", () => {
    expect(() => buildTemplate({}, {})).toThrow("no disk to boot from");
    const byName = term({ matchFields: [{ key: "metadata.name", operator: "In", values: ["h"] }] });
    expect(() => buildTemplate({ instancetype: { name: "u1" } }, undefined, "harvester")).toThrow("no instancetype");
    expect(() => buildTemplate(byName, undefined, "harvester")).toThrow("only matchFields");
  });
});
