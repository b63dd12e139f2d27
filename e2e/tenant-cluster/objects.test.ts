// What the sidecar writes into a tenant, against a real API server and controller manager.
import {
  ClusterRoleBindings,
  ClusterRoles,
  ConfigMaps,
  Deployments,
  EndpointSlices,
  type KubeObject,
  Namespaces,
  Nodes,
  type ObjectRef,
  PersistentVolumeClaims,
  RBAC,
  type Resource,
  Secrets,
  Services,
  StorageClasses,
} from "@nodeyard/types";
import { beforeEach, expect, it } from "vitest";
import { buildAccess, buildCloudControllerAccess } from "../../packages/tenant-cluster/src/tenant/access.ts";
import { DaemonSets } from "../../packages/tenant-cluster/src/tenant/add-ons/daemon-set.ts";
import {
  getProvisionerHost,
  PROVISIONER,
  PROVISIONER_NAME,
} from "../../packages/tenant-cluster/src/tenant/add-ons/local-path.ts";
import { planAddOns } from "../../packages/tenant-cluster/src/tenant/add-ons/plan.ts";
import { applyAccess, applyAddOns, applyJoinObjects } from "../../packages/tenant-cluster/src/tenant/apply.ts";
import { toGroup } from "../../packages/tenant-cluster/src/tenant/desired.ts";
import { buildJoinObjects } from "../../packages/tenant-cluster/src/tenant/join.ts";
import { Annotation, PersistentVolumes } from "../../packages/tenant-cluster/src/tenant/local-volume-plan.ts";
import { runLocalVolumes } from "../../packages/tenant-cluster/src/tenant/local-volumes.ts";
import { Identity, type TenantSettings } from "../../packages/tenant-cluster/src/tenant/settings.ts";
import { ADD_ONS, SETTINGS } from "../../packages/tenant-cluster/src/tenant/test-fixtures.ts";
import { createTestClient, labForFile, runUntilTestEnds } from "../support/lab.ts";

const lab = await labForFile();
// Without the workloads' controllers no status changes, so a new resource version is the sidecar's doing.
const controllers = "*,bootstrapsigner,-daemonset,-deployment,-nodelifecycle";
const tenant = await lab.addCluster("tenant", { controllerManagerFlags: { controllers } });
const admin = tenant.client;
const [serviceRange] = (await admin.get(Services, { namespace: "default", name: "kubernetes" }))!.spec!.clusterIPs!;
const network = { ...SETTINGS.network, serviceCIDR: `${serviceRange}/16` };
const settings = { ...SETTINGS, network, caCertificate: tenant.authority.cert };

const system = (name: string) => ({ namespace: "kube-system", name });
const CLUSTER_INFO = { namespace: "kube-public", name: "cluster-info" };
const FLANNEL = { namespace: "kube-flannel", name: "kube-flannel-ds" };
const ALL = [
  ...buildAccess(),
  ...buildCloudControllerAccess(),
  ...buildJoinObjects(settings, settings.endpoints.apiServer),
  ...planAddOns(settings).wanted,
];

async function apply(change: Partial<TenantSettings> = {}) {
  const client = await createTestClient(lab, tenant.kubeconfig, "sidecar");
  await Promise.all(
    [applyAccess, applyJoinObjects, applyAddOns].map((each) => each(client, { ...settings, ...change })),
  );
}

const readAll = () =>
  Promise.all(ALL.map(async ({ resource, object }) => (await admin.get(resource, object.metadata))!));
const readContents = async () => (await readAll()).map(({ metadata, ...rest }) => ({ name: metadata.name, ...rest }));
const edit = (resource: Resource<KubeObject>, ref: ObjectRef, patch: object) => admin.patch(resource, ref, patch);

async function recreate(resource: Resource<KubeObject>, ref: ObjectRef, fields: object, metadata = {}) {
  await admin.delete(resource, ref);
  await admin.create(resource, { metadata: { ...ref, ...metadata }, ...fields });
}

async function isAllowed(user: string, attributes: object) {
  const path = "/apis/authorization.k8s.io/v1/subjectaccessreviews";
  const body = { spec: { user, resourceAttributes: attributes } };
  return (await admin.json<{ status: { allowed: boolean } }>({ method: "POST", path, body })).status.allowed;
}

beforeEach(() => apply());

it("writes every object, and nothing the second time", async () => {
  const before = await readAll();
  expect(before).not.toContain(undefined);
  await apply();
  expect(await readAll()).toEqual(before);
  expect((await admin.get(Deployments, PROVISIONER))?.spec?.replicas).toBe(0);
});

it("lets the shim read Secrets only in kube-system, and cloud-controller nowhere", async () => {
  const canRead = (user: string, namespace: string) => isAllowed(user, { verb: "get", resource: "secrets", namespace });
  await expect.poll(() => canRead(Identity.shim, "kube-system")).toBe(true);
  expect([await canRead(Identity.shim, "default"), await canRead(Identity.cloudController, "kube-system")]).toEqual([
    false,
    false,
  ]);
});

it("undoes the administrator's edits, and then writes nothing", async () => {
  const before = await readContents();
  const everyone = [toGroup("system:authenticated")];
  const roleRef = { apiGroup: RBAC, kind: "ClusterRole", name: "view" };
  await Promise.all([
    recreate(
      ClusterRoleBindings,
      { name: Identity.shim },
      { roleRef, subjects: everyone },
      { finalizers: ["example.org/held"] },
    ),
    edit(ClusterRoleBindings, { name: Identity.adminGroup }, { subjects: everyone }),
    edit(ClusterRoles, { name: Identity.shim }, { rules: [{ apiGroups: ["*"], resources: ["*"], verbs: ["*"] }] }),
    edit(
      ClusterRoles,
      { name: "flannel" },
      { aggregationRule: { clusterRoleSelectors: [{ matchLabels: { a: "b" } }] } },
    ),
    edit(ConfigMaps, CLUSTER_INFO, { immutable: true }),
    admin.delete(ConfigMaps, system("kubelet-config")),
    recreate(EndpointSlices, { namespace: "default", name: "kubernetes" }, { addressType: "IPv6", endpoints: [] }),
    recreate(Services, system("kube-dns"), { spec: { clusterIP: "None" } }),
    edit(DaemonSets, system("kube-proxy"), { spec: { template: { spec: { nodeName: "none", hostNetwork: false } } } }),
    edit(Deployments, PROVISIONER, { spec: { paused: true } }),
    edit(DaemonSets, FLANNEL, { metadata: { finalizers: ["example.org/held"] } }).then(() =>
      admin.delete(DaemonSets, FLANNEL),
    ),
  ]);
  await apply();
  expect(await readContents()).toEqual(before);
  const repaired = await readAll();
  await apply();
  expect(await readAll()).toEqual(repaired);
});

it("keeps the signer's keys and a rollout restart", async () => {
  const stringData = { "token-id": "abcdef", "token-secret": "0123456789abcdef", "usage-bootstrap-signing": "true" };
  await admin.create(Secrets, {
    metadata: system("bootstrap-token-abcdef"),
    type: "bootstrap.kubernetes.io/token",
    stringData,
  });
  await expect
    .poll(async () => (await admin.get(ConfigMaps, CLUSTER_INFO))?.data)
    .toHaveProperty("jws-kubeconfig-abcdef");
  await tenant.kubectl(["rollout", "restart", "daemonset/coredns", "--namespace=kube-system"]);
  const before = await readAll();
  await apply();
  expect(await readAll()).toEqual(before);
});

it("names an object that the settings make invalid, keeps the stored one, and writes the others", async () => {
  const before = await admin.get(DaemonSets, system("coredns"));
  const coreDns = { ...ADD_ONS.coreDns, resources: { requests: { cpu: "2" }, limits: { cpu: "1" } } };
  const addOns = { ...ADD_ONS, coreDns, localPath: { ...ADD_ONS.localPath, image: "newer:2" } };
  await expect(apply({ addOns })).rejects.toThrow(
    /^Cannot write to the tenant: DaemonSet kube-system\/coredns: 422 .*limit/,
  );
  expect(await admin.get(DaemonSets, system("coredns"))).toEqual(before);
  expect(JSON.stringify(await admin.get(Deployments, PROVISIONER))).toContain("newer:2");
});

it("deletes what is switched off, and leaves a user's own of the same name", async () => {
  const off = { addOns: { konnectivityAgent: ADD_ONS.konnectivityAgent }, hasCloudController: false };
  await apply(off);
  const left = await Promise.all(
    [...planAddOns({ ...settings, ...off }).unwanted, ...buildCloudControllerAccess()].map(({ resource, object }) =>
      admin.get(resource, object.metadata),
    ),
  );
  expect(left.filter(Boolean)).toEqual([]);
  expect((await admin.list(DaemonSets)).map(({ metadata }) => metadata.name)).toEqual(["konnectivity-agent"]);
  expect((await admin.get(Namespaces, { name: FLANNEL.namespace }))?.status?.phase).toBe("Active");

  const own = await admin.create(ConfigMaps, { metadata: system("coredns"), data: { Corefile: "mine" } });
  await apply(off);
  expect(await admin.get(ConfigMaps, system("coredns"))).toEqual(own);
});

it("leaves the choice of the default class to the administrator", async () => {
  const [ours, key] = [{ name: "local-path" }, "storageclass.kubernetes.io/is-default-class"];
  const applyAndRead = () =>
    apply().then(async () => (await admin.get(StorageClasses, ours))?.metadata.annotations?.[key]);
  expect(await applyAndRead()).toBe("true");
  await edit(StorageClasses, ours, { metadata: { annotations: { [key]: "false" } } });
  expect(await applyAndRead()).toBe("false");
  await admin.create(StorageClasses, {
    metadata: { name: "fast", annotations: { [key]: "true" } },
    provisioner: "csi.example",
  });
  await admin.delete(StorageClasses, ours);
  expect(await applyAndRead()).toBe("false");
});

it("runs the provisioner while it has work, and keeps Karpenter from a node with a volume", async () => {
  const client = await createTestClient(lab, tenant.kubeconfig, "sidecar");
  runUntilTestEnds((signal) => runLocalVolumes(client, { log: lab.log, signal }));
  const node = await admin.create(Nodes, { metadata: { name: "one" } });
  const readState = async () => {
    const [provisioner, current] = await Promise.all([
      admin.get(Deployments, PROVISIONER),
      admin.get(Nodes, node.metadata),
    ]);
    return [provisioner?.spec?.replicas, current?.metadata.annotations?.[Annotation.doNotDisrupt]];
  };
  const spec = { storageClassName: "local-path", accessModes: ["ReadWriteOnce"] };
  const claim = await admin.create(PersistentVolumeClaims, {
    metadata: { namespace: "default", name: "data", annotations: { [Annotation.selectedNode]: "one" } },
    spec: { ...spec, resources: { requests: { storage: "1Gi" } } },
  });
  await expect.poll(readState).toEqual([1, undefined]);
  await apply();
  const running = await admin.get(Deployments, PROVISIONER);
  expect([running?.spec?.replicas, getProvisionerHost(running), running?.metadata.generation]).toEqual([1, "one", 2]);

  // As the provisioner would.
  const { namespace, name, uid } = claim.metadata;
  const volumeSpec = {
    ...spec,
    capacity: { storage: "1Gi" },
    claimRef: { namespace, name, uid },
    hostPath: { path: "/opt/local-path-provisioner/data" },
    persistentVolumeReclaimPolicy: "Delete",
  };
  const annotations = { [Annotation.volumeProvisioner]: PROVISIONER_NAME, [Annotation.volumeNode]: "one" };
  await admin.create(PersistentVolumes, { metadata: { name: "data", annotations }, spec: volumeSpec });
  await expect.poll(readState).toEqual([0, "true"]);

  await admin.delete(PersistentVolumeClaims, claim.metadata);
  await expect.poll(readState).toEqual([1, undefined]);
  await admin.delete(Nodes, node.metadata);
  await expect.poll(readState).toEqual([0, undefined]);
});
