import { expect, it } from "vitest";
import { configSchema } from "./schema.ts";

const listRejectedKeys = (join: object, joinNode: object = {}) =>
  configSchema
    .safeParse({ join, privateNodes: { joinNode, autoNodes: [{ provider: "p", dynamic: [{ name: "a" }] }] } })
    .error?.issues.map(({ path }) => path.join(".").replace("privateNodes.joinNode.containerd.", "")) ?? [];

const mirrors = { "images.example": { hosts: [{ server: "https://near.example" }] } };
const containerd = { pauseImage: "pause:3", registry: { mirrors, auth: { "near.example": { password: "x" } } } };
const socket = (criSocket: string) => ({ nodeRegistration: { criSocket } });
const ALL = ["pauseImage", "registry.mirrors", "registry.auth"];

it.each(["kubeadm", "k3s", "rke2"])("refuses containerd's settings with another runtime, for %s", (method) => {
  const own = socket("unix:///run/containerd/containerd.sock");
  expect(listRejectedKeys({ method }, { containerd, ...socket("unix:///var/run/crio/crio.sock") })).toEqual(ALL);
  expect(listRejectedKeys({ method }, { containerd: { ...containerd, enabled: false }, ...own })).toEqual(ALL);
  expect([listRejectedKeys({ method }, { containerd }), listRejectedKeys({ method }, { containerd, ...own })]).toEqual([
    [],
    [],
  ]);
});

it("refuses what an agent's own containerd has no setting for", () => {
  const hosts = [{ server: "https://near.example", capabilities: ["pull"], overridePath: true, caCert: ["/a", "/b"] }];
  const registry = { configPath: "/etc/hosts.d", mirrors: { m: { hosts } } };
  expect(listRejectedKeys({ method: "rke2" }, { containerd: { enabled: false, registry } })).toEqual([
    "enabled",
    "registry.configPath",
    ...["capabilities", "overridePath", "caCert"].map((key) => `registry.mirrors.m.hosts.0.${key}`),
  ]);
  expect(listRejectedKeys({}, { containerd: { registry } })).toEqual([]);
});

it("refuses a version that is never installed, a proxy that no runtime gets, and a pool that does not exist", () => {
  const install = { versions: { runc: "1.1.5", cniPlugins: "1.1.1" } };
  const proxy = { http: "http://proxy.example" };
  expect(listRejectedKeys({ method: "k3s", install })).toHaveLength(2);
  expect(listRejectedKeys({ install }, { containerd: { enabled: false } })).toEqual(["join.install.versions.runc"]);
  expect(listRejectedKeys({ proxy }, socket("unix:///run/cri-dockerd.sock"))).toEqual(["join.proxy"]);
  expect(listRejectedKeys({ skipCloudInitFor: ["a", "b"] })).toEqual(["join.skipCloudInitFor.1"]);
});

it("refuses kubeadm's settings with another method, unless they are empty", () => {
  const joinNode = { caCertPath: "/ca", skipPhases: [], nodeRegistration: { imagePullPolicy: "Never" } };
  expect(listRejectedKeys({ method: "k3s" }, joinNode)).toEqual([
    "privateNodes.joinNode.caCertPath",
    "privateNodes.joinNode.nodeRegistration.imagePullPolicy",
  ]);
  expect(listRejectedKeys({}, joinNode)).toEqual([]);
});
