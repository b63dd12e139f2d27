import { HarvesterImages, type InstanceSpec, Nodes, StorageProfiles } from "@nodeyard/types";
import { describe, expect, it } from "vitest";
import { createHarvester, FakeCluster } from "../testing/fake-cluster.ts";
import { buildImage, buildMachine, buildTemplate, withInstance } from "../testing/objects.ts";
import { buildVirtualMachine } from "./virtual-machine.ts";

const machine = buildMachine();
const empty = new FakeCluster();
const toManifest = (...args: Parameters<typeof withInstance>) => withInstance(...args).virtualMachineTemplate;

describe("a VM", () => {
  const buildSpec = async (...args: Parameters<typeof buildTemplate>) =>
    (await buildVirtualMachine(machine, buildTemplate(...args), empty)).spec;
  const withDataVolume = (accessModes: string[]) =>
    toManifest(
      {
        volumes: [
          { name: "os", dataVolume: { name: "os" } },
          { name: "net", cloudInitNoCloud: { networkData: "n" } },
        ],
      },
      { running: false, dataVolumeTemplates: [{ metadata: { name: "os" }, spec: { storage: { accessModes } } }] },
    );

  it("starts by itself, has disks of its own, and gets its join data by reference beside its network data", async () => {
    const spec = await buildSpec({ virtualMachineTemplate: withDataVolume([]) }, {});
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
    const forbidden = new FakeCluster().forbid(Nodes);
    const vm = await buildVirtualMachine(machine, buildTemplate({ network: "lan" }), forbidden);
    expect(vm.spec.template.spec.evictionStrategy).toBe("External");
  });

  const withStrategy = (evictionStrategy: string) => toManifest({ evictionStrategy });
  it.each([
    ["LiveMigrate", { network: "lan", virtualMachineTemplate: withDataVolume(["ReadWriteMany"]) }],
    ["External", { network: "lan", virtualMachineTemplate: withDataVolume(["ReadWriteOnce"]) }],
    ["External", { virtualMachineTemplate: withDataVolume(["ReadWriteMany"]) }],
    ["External", { network: "lan", image: "os:1", devices: [{ deviceName: "a/b" }] }],
    [
      "External",
      {
        network: "lan",
        image: "os:1",
        virtualMachineTemplate: toManifest({ domain: { launchSecurity: { sev: {} } } }),
      },
    ],
    ["External", { image: "os:1", network: "lan", virtualMachineTemplate: withStrategy("None") }],
    ["LiveMigrate", { image: "os:1", virtualMachineTemplate: withStrategy("LiveMigrateIfPossible") }],
    ["Misspelt", { image: "os:1", virtualMachineTemplate: withStrategy("Misspelt") }],
    [
      "External",
      { image: "os:1", devices: [{ deviceName: "a/b" }], virtualMachineTemplate: withStrategy("LiveMigrate") },
    ],
  ])("gets the eviction strategy %s (%#)", async (strategy, type) => {
    expect((await buildSpec(type, {})).template.spec.evictionStrategy).toBe(strategy);
  });

  const listMacs = (spec: { template: { spec: InstanceSpec } }) =>
    spec.template.spec.domain?.devices?.interfaces?.map(({ macAddress }) => macAddress) ?? [];
  const LOCAL_MAC = expect.stringMatching(/^02(:[0-9a-f]{2}){5}$/);

  it("has a MAC address on each interface that is its own, and the same whenever it is built", async () => {
    const names = ["a", "b", "c"];
    const interfaces = names.map((name) => ({ name, bridge: {}, ...(name === "c" && { macAddress: "given" }) }));
    const networks = names.map((name) => ({ name, multus: { networkName: name } }));
    const type = {
      maxCapacity: 1,
      virtualMachineTemplate: toManifest({ domain: { devices: { interfaces } }, networks }),
    };
    const vmTemplate = buildTemplate(type);
    const other = { ...machine, claim: { ...machine.claim, metadata: { name: "m1", uid: "another" } } };
    const [first, again, second] = await Promise.all(
      [machine, machine, other].map(async (each) =>
        listMacs((await buildVirtualMachine(each, vmTemplate, empty)).spec),
      ),
    );
    expect(first).toEqual([LOCAL_MAC, LOCAL_MAC, "given"]);
    expect(again).toEqual(first);
    expect(new Set([...first!, ...second!]).size).toBe(5);
  });

  it("that is bridged to the pod network asks the CNI for its MAC address, if its disk lasts", async () => {
    const [lasting, blank] = [await buildSpec({ diskSize: "9Gi" }), await buildSpec({})];
    expect(listMacs(lasting)).toEqual([LOCAL_MAC]);
    expect(lasting.template.metadata?.annotations?.["cni.cilium.io/mac-address"]).toBe(listMacs(lasting)[0]);
    expect([listMacs(blank), blank.template.metadata?.annotations]).toEqual([[undefined], undefined]);
  });

  it.each([
    ["LiveMigrate", "backingimage", undefined],
    ["LiveMigrate", "cdi", "ReadWriteMany"],
    ["External", "cdi", "ReadWriteOnce"],
    ["External", "cdi", undefined],
  ])("on Harvester gets the eviction strategy %s, for a %s image on %s storage", async (strategy, backend, mode) => {
    const profile = { metadata: { name: "longhorn-os" }, status: { claimPropertySets: [{ accessModes: [mode] }] } };
    const cluster = new FakeCluster()
      .set(HarvesterImages, buildImage("vms/os", {}, { backend }))
      .set(StorageProfiles, ...(mode ? [profile] : []));
    const vm = await buildVirtualMachine(
      machine,
      buildTemplate({ network: "lan" }, { image: "os" }, "harvester"),
      cluster,
    );
    expect(vm.spec.template.spec.evictionStrategy).toBe(strategy);
  });

  it("has its machine's name and labels, a join disk, and an anti-affinity for its pool", async () => {
    const metadata = { name: "other", labels: { tier: "gold", "nodeyard.dev/claim": "other" } };
    const vm = await buildVirtualMachine(machine, buildTemplate({ virtualMachineTemplate: { metadata } }), empty);
    const matchLabels = { "nodeyard.dev/tenant": "team", "nodeyard.dev/pool": "gpus" };
    const labels = {
      ...matchLabels,
      "nodeyard.dev/claim": "m1",
      "nodeyard.dev/claim-namespace": "claims",
      "nodeyard.dev/claim-uid": "abcdef12-3456",
    };
    expect(vm.metadata).toEqual({ namespace: "vms", name: "m1", labels: { ...labels, tier: "gold" }, annotations: {} });
    const podAffinityTerm = { topologyKey: "kubernetes.io/hostname", labelSelector: { matchLabels } };
    expect(vm.spec.template).toMatchObject({
      metadata: { labels },
      spec: {
        hostname: "m1",
        volumes: [
          { name: "root" },
          { name: "nodeyard-join", cloudInitNoCloud: { secretRef: { name: "m1-cloud-init" } } },
        ],
        domain: { devices: { disks: [{ name: "root" }, { name: "nodeyard-join" }] } },
        affinity: {
          podAntiAffinity: { preferredDuringSchedulingIgnoredDuringExecution: [{ weight: 100, podAffinityTerm }] },
        },
      },
    });
  });

  it("has no pool labels if its pool's name is no label value", async () => {
    const odd = buildMachine();
    odd.claim.spec.pool = "a/b";
    const { metadata, spec } = await buildVirtualMachine(odd, buildTemplate(), empty);
    expect([metadata.labels?.["nodeyard.dev/tenant"], spec.template.spec.affinity]).toEqual([undefined, undefined]);
  });

  it("leaves its template unchanged, because other machines share that", async () => {
    const template = buildTemplate({ diskSize: "9Gi" });
    await buildVirtualMachine(machine, template, empty);
    expect(template).toEqual(buildTemplate({ diskSize: "9Gi" }));
  });

  it("on Harvester asks by annotations for its root disk, and for that disk's removal", async () => {
    const { metadata, spec } = await buildVirtualMachine(
      machine,
      buildTemplate({}, { image: "os" }, "harvester"),
      createHarvester(),
    );
    const name = "m1-root-abcdef12";
    expect(JSON.parse(metadata.annotations!["harvesterhci.io/volumeClaimTemplates"]!)).toMatchObject([
      {
        metadata: { name, annotations: { "harvesterhci.io/imageId": "default/os" } },
        spec: {
          accessModes: ["ReadWriteMany"],
          volumeMode: "Block",
          storageClassName: "longhorn-os",
          resources: { requests: { storage: "40Gi" } },
        },
      },
    ]);
    expect(metadata.annotations!["harvesterhci.io/removedPersistentVolumeClaims"]).toBe(name);
    expect(metadata.labels!["harvesterhci.io/creator"]).toBe("docker-machine-driver-harvester");
    expect(spec.template.spec.volumes?.[0]).toEqual({ name: "root", persistentVolumeClaim: { claimName: name } });
  });
});
