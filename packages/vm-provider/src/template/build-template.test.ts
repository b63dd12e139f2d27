import type { Machine } from "@nodeyard/provider";
import { HarvesterImages, type InstanceSpec, type KubeObject, type NodeProvider } from "@nodeyard/types";
import { describe, expect, it } from "vitest";
import { type ClusterReader, createLister } from "../cluster/reader.ts";
import { buildVmTemplate } from "./build-template.ts";
import { resolveVmOptions } from "./options.ts";
import { buildVirtualMachine } from "./virtual-machine.ts";

const machine = {
  claim: { metadata: { namespace: "claims", name: "m1", uid: "abcdef12-3456" }, spec: { tenant: "t", pool: "p" } },
  location: { namespace: "vms", name: "m1" },
} as unknown as Machine;
const empty: ClusterReader = { read: () => Promise.resolve(createLister([])) };
const templateOf = (instance: object, rest: object = {}) => ({ spec: { ...rest, template: { spec: instance } } });

function draw(type: object, provider: object = { image: "os:1" }, kind = "kubeVirt") {
  const spec = { [kind]: { clusterRef: { namespace: "vms" }, nodeTypes: [], ...provider } };
  const given = { name: "t", resources: { memory: "1Gi" }, ...type };
  return buildVmTemplate(resolveVmOptions({ metadata: { name: "p" }, spec } as NodeProvider, given));
}
const expandInstancetype = (...args: Parameters<typeof draw>) => draw(...args).manifest.spec.template.spec;

describe("a node type", () => {
  const resources = { limits: { memory: "1Gi" }, requests: { memory: "1Gi" } };
  const sized = {
    image: "os:1",
    virtualMachineTemplate: templateOf({ domain: { cpu: { sockets: 2, cores: 3 }, resources } }),
  };

  it("overrides its template's size everywhere, in whole CPUs", () => {
    expect(expandInstancetype({ resources: { cpu: "1500m", memory: "8Gi" } }, sized).domain).toMatchObject({
      cpu: { sockets: 1, cores: 2, threads: 1 },
      memory: { guest: "8Gi" },
      resources: { limits: { memory: "8Gi" }, requests: { memory: "8Gi" } },
    });
  });

  it("has on Harvester only limits, and all its CPUs in one socket", () => {
    const { cpu, memory, resources } = expandInstancetype({ resources: {} }, sized, "harvester").domain!;
    expect([cpu, memory, resources]).toEqual([
      { sockets: 1, cores: 6, threads: 1 },
      undefined,
      { limits: { cpu: "6", memory: "1Gi" } },
    ]);
  });

  it("leaves the size to its instancetype", () => {
    const { cpu, resources } = expandInstancetype({ instancetype: { name: "u1" } }, sized).domain!;
    expect([cpu, resources]).toEqual([{}, { limits: {}, requests: {} }]);
  });

  it("drifts with what its VMs are made from, and with nothing else", () => {
    const changes = [{ resources: { memory: "2Gi" } }, { image: "os:2" }, { diskSize: "9Gi" }, { network: "lan" }];
    const harmless = [{}, { cost: 1 }, { ignore: ["NoHostMatches"] }, { properties: { rack: "7" } }];
    for (const kind of ["kubeVirt", "harvester"]) {
      const hashes = (types: object[]) => new Set(types.map((type) => draw(type, undefined, kind).hash));
      expect([hashes(harmless).size, hashes([{}, ...changes]).size]).toEqual([1, 5]);
    }
  });

  it("keeps the hashes that its running nodes were given", () => {
    const type = { diskSize: "9Gi", network: "lan", devices: [{ deviceName: "a/b" }] };
    expect(["kubeVirt", "harvester"].map((kind) => draw(type, undefined, kind).hash)).toEqual([
      "29a25cd3b83e75b4",
      "a60ebfd69e8958ed",
    ]);
  });

  it("merges maps, replaces lists and removes what is null", () => {
    const base = templateOf({ nodeSelector: { a: "1", b: "2" }, tolerations: [{ key: "x" }] });
    const mergeVirtualMachineTemplate = templateOf({ nodeSelector: { b: null, c: true }, tolerations: [{ key: "y" }] });
    const { nodeSelector, tolerations } = expandInstancetype(
      { mergeVirtualMachineTemplate, tolerations: ["z:NoSchedule"] },
      { image: "os:1", virtualMachineTemplate: base },
    );
    expect([nodeSelector, tolerations?.map(({ key }) => key)]).toEqual([{ a: "1", c: "true" }, ["y", "z"]]);
  });

  it("adds its hostSelector to each of its template's terms", () => {
    const terms = ["a", "b"].map((key) => ({ matchExpressions: [{ key, operator: "Exists" }] }));
    const affinity = { nodeAffinity: { requiredDuringSchedulingIgnoredDuringExecution: { nodeSelectorTerms: terms } } };
    const type = {
      virtualMachineTemplate: templateOf({ affinity }),
      hostSelector: [{ key: "n", operator: "Gt", values: [4] }],
    };
    expect(
      expandInstancetype(type).affinity?.nodeAffinity?.requiredDuringSchedulingIgnoredDuringExecution
        ?.nodeSelectorTerms,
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
    expect(draw(type).manifest.spec.dataVolumeTemplates).toMatchObject([
      { spec: { ...spec, storage: { resources: { requests: { storage: "9Gi" } } } } },
    ]);
  });

  const term = (written: object) => ({
    virtualMachineTemplate: templateOf({
      affinity: { nodeAffinity: { requiredDuringSchedulingIgnoredDuringExecution: { nodeSelectorTerms: [written] } } },
    }),
  });
  it.each([
    [{ resources: {} }, "has no memory"],
    [{ image: "https://images.example/os.img" }, "Set diskSize"],
    [
      { virtualMachineTemplate: templateOf({ volumes: [{ name: "c", cloudInitNoCloud: { userData: "x" } }] }) },
      "cloud-init volume with user data",
    ],
    [{ virtualMachineTemplate: templateOf({ volumes: "none" }) }, "is not shaped like a VirtualMachine"],
    [
      term({ matchExpressions: [{ key: "k", operator: "in", values: ["v"] }] }),
      /node affinity on k is not valid.*"In"/,
    ],
    [{ virtualMachineTemplate: templateOf({ nodeSelector: { v: 1.1 } }) }, "nodeSelector v has the number 1.1"],
    [term({ matchExpressions: [{ key: "v", operator: "In", values: [1] }] }), "affinity on v has the number 1"],
    [
      { virtualMachineTemplate: { metadata: { labels: { "harvesterhci.io/maintain-mode-strategy": "Shutdown" } } } },
      "maintain-mode-strategy makes Harvester shut the VM down",
    ],
    [{ hostSelector: [{ key: "k", operator: "In" }] }, "hostSelector[0]: has nothing for In"],
    [{ properties: { "kubevirt.vcluster.com/network-cidr": "10.0.0.0/8" } }, "network-cidr is not supported"],
    [{ properties: { "kubevirt.vcluster.com/root-disk-size": "40GB" } }, "Did you mean 40Gi?"],
  ])("is refused with a mend (%#)", (type, message) => {
    expect(() => draw(type)).toThrow(message);
  });

  it("is refused when its VMs would share a boot disk or a MAC address", () => {
    const volumes = [{ name: "os", persistentVolumeClaim: { claimName: "exported" } }];
    expect(() => draw({ virtualMachineTemplate: templateOf({ volumes }) }, {})).toThrow("boot from one disk");
    const virtualMachineTemplate = templateOf({
      networks: [{ name: "lan", multus: { networkName: "lan" } }],
      domain: { devices: { interfaces: [{ name: "lan", macAddress: "02:00:00:00:00:01" }] } },
    });
    expect(() => draw({ virtualMachineTemplate })).toThrow("macAddress on the network lan");
    expect(() => draw({ virtualMachineTemplate, maxCapacity: 1 })).not.toThrow();
  });

  it("is refused when it names another cluster, and would be built on the host", () => {
    const clusterRef = { namespace: "vms", cluster: "edge" };
    expect(() => draw({}, { image: "os:1", clusterRef })).toThrow("clusterRef.cluster names edge");
    expect(() => draw({}, { image: "os:1", clusterRef: { ...clusterRef, kubeconfigSecretRef: {} } })).not.toThrow();
  });

  it("is refused with no disk, and on Harvester with a term that would be dropped", () => {
    expect(() => draw({}, {})).toThrow("no disk to boot from");
    const byName = term({ matchFields: [{ key: "metadata.name", operator: "In", values: ["h"] }] });
    expect(() => draw(byName, undefined, "harvester")).toThrow("only matchFields");
  });
});

describe("a VM", () => {
  const make = async (...args: Parameters<typeof draw>) =>
    (await buildVirtualMachine(machine, draw(...args), empty)).spec;
  const own = (accessModes: string[]) =>
    templateOf(
      {
        volumes: [
          { name: "os", dataVolume: { name: "os" } },
          { name: "net", cloudInitNoCloud: { networkData: "n" } },
        ],
      },
      { running: false, dataVolumeTemplates: [{ metadata: { name: "os" }, spec: { storage: { accessModes } } }] },
    );

  it("starts by itself, has disks of its own, and gets its join data by reference beside its network data", async () => {
    const spec = await make({ virtualMachineTemplate: own([]) }, {});
    expect([spec.running, spec.runStrategy, spec.dataVolumeTemplates?.[0]?.metadata.name]).toEqual([
      undefined,
      "Always",
      "m1-os-abcdef12",
    ]);
    expect(spec.template.spec.volumes).toEqual([
      { name: "os", dataVolume: { name: "m1-os-abcdef12" } },
      { name: "net", cloudInitNoCloud: { networkData: "n", secretRef: { name: "m1-cloud-init" } } },
    ]);
  });

  it("does not wait for a migration where a drain of its host cannot be seen", async () => {
    const blind: ClusterReader = { read: () => Promise.resolve(undefined) };
    const vm = await buildVirtualMachine(machine, draw({ network: "lan" }), blind);
    expect(vm.spec.template.spec.evictionStrategy).toBe("External");
  });

  const asking = (evictionStrategy: string) => templateOf({ evictionStrategy });
  it.each([
    ["LiveMigrate", { network: "lan", virtualMachineTemplate: own(["ReadWriteMany"]) }],
    ["External", { network: "lan", virtualMachineTemplate: own(["ReadWriteOnce"]) }],
    ["External", { virtualMachineTemplate: own(["ReadWriteMany"]) }],
    ["External", { network: "lan", image: "os:1", devices: [{ deviceName: "a/b" }] }],
    [
      "External",
      {
        network: "lan",
        image: "os:1",
        virtualMachineTemplate: templateOf({ domain: { launchSecurity: { sev: {} } } }),
      },
    ],
    ["External", { image: "os:1", network: "lan", virtualMachineTemplate: asking("None") }],
    ["LiveMigrate", { image: "os:1", virtualMachineTemplate: asking("LiveMigrateIfPossible") }],
    ["External", { image: "os:1", devices: [{ deviceName: "a/b" }], virtualMachineTemplate: asking("LiveMigrate") }],
  ])("meets a drain with %s (%#)", async (strategy, type) => {
    expect((await make(type, {})).template.spec.evictionStrategy).toBe(strategy);
  });

  const macsOf = (spec: { template: { spec: InstanceSpec } }) =>
    spec.template.spec.domain?.devices?.interfaces?.map(({ macAddress }) => macAddress) ?? [];
  const LOCAL_MAC = expect.stringMatching(/^02(:[0-9a-f]{2}){5}$/);

  it("has a MAC address on each interface that is its own, and the same whenever it is built", async () => {
    const names = ["a", "b", "c"];
    const interfaces = names.map((name) => ({ name, bridge: {}, ...(name === "c" && { macAddress: "given" }) }));
    const networks = names.map((name) => ({ name, multus: { networkName: name } }));
    const type = {
      maxCapacity: 1,
      virtualMachineTemplate: templateOf({ domain: { devices: { interfaces } }, networks }),
    };
    const vmTemplate = draw(type);
    const other = { ...machine, claim: { ...machine.claim, metadata: { name: "m1", uid: "another" } } };
    const [first, again, second] = await Promise.all(
      [machine, machine, other].map(async (each) => macsOf((await buildVirtualMachine(each, vmTemplate, empty)).spec)),
    );
    expect(first).toEqual([LOCAL_MAC, LOCAL_MAC, "given"]);
    expect(again).toEqual(first);
    expect(new Set([...first!, ...second!]).size).toBe(5);
  });

  it("that is bridged to the pod network asks the CNI for its MAC address, if its disk lasts", async () => {
    const [lasting, blank] = [await make({ diskSize: "9Gi" }), await make({})];
    expect(macsOf(lasting)).toEqual([LOCAL_MAC]);
    expect(lasting.template.metadata?.annotations?.["cni.cilium.io/mac-address"]).toBe(macsOf(lasting)[0]);
    expect([macsOf(blank), blank.template.metadata?.annotations]).toEqual([[undefined], undefined]);
  });

  it.each([
    ["LiveMigrate", "backingimage", undefined],
    ["LiveMigrate", "cdi", "ReadWriteMany"],
    ["External", "cdi", "ReadWriteOnce"],
    ["External", "cdi", undefined],
  ])("on Harvester meets a drain with %s, for a %s image on %s storage", async (strategy, backend, mode) => {
    const status = { storageClassName: "lvm", conditions: [{ type: "Imported", status: "True" }] };
    const image = { metadata: { name: "os" }, spec: { backend }, status };
    const profiles = mode
      ? [{ metadata: { name: "lvm" }, status: { claimPropertySets: [{ accessModes: [mode] }] } }]
      : [];
    const reader = {
      read: async (kind: object) => createLister<KubeObject>(kind === HarvesterImages ? [image] : profiles),
    };
    const vm = await buildVirtualMachine(
      machine,
      draw({ network: "lan" }, { image: "os" }, "harvester"),
      reader as ClusterReader,
    );
    expect(vm.spec.template.spec.evictionStrategy).toBe(strategy);
  });
});
