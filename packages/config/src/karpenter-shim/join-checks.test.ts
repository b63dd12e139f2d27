import { expect, it } from "vitest";
import { configSchema } from "./schema.ts";

const refusedIn = (join: object, joinNode: object = {}) =>
  configSchema
    .safeParse({ join, privateNodes: { joinNode, autoNodes: [{ provider: "p", dynamic: [{ name: "a" }] }] } })
    .error?.issues.map(({ path }) => path.join(".").replace("privateNodes.joinNode.containerd.", "")) ?? [];

const mirrors = { "images.example": { hosts: [{ server: "https://near.example" }] } };
const containerd = { pauseImage: "pause:3", registry: { mirrors, auth: { "near.example": { password: "x" } } } };
const socket = (criSocket: string) => ({ nodeRegistration: { criSocket } });
const ALL = ["pauseImage", "registry.mirrors", "registry.auth"];

it.each(["kubeadm", "k3s", "rke2"])("refuses containerd's settings with another runtime, for %s", (method) => {
  const own = socket("unix:///run/containerd/containerd.sock");
  expect(refusedIn({ method }, { containerd, ...socket("unix:///var/run/crio/crio.sock") })).toEqual(ALL);
  expect(refusedIn({ method }, { containerd: { ...containerd, enabled: false }, ...own })).toEqual(ALL);
  expect([refusedIn({ method }, { containerd }), refusedIn({ method }, { containerd, ...own })]).toEqual([[], []]);
});

it("refuses what an agent's own containerd cannot be told", () => {
  const hosts = [{ server: "https://near.example", capabilities: ["pull"], overridePath: true, caCert: ["/a", "/b"] }];
  const registry = { configPath: "/etc/hosts.d", mirrors: { m: { hosts } } };
  expect(refusedIn({ method: "rke2" }, { containerd: { enabled: false, registry } })).toEqual([
    "enabled",
    "registry.configPath",
    ...["capabilities", "overridePath", "caCert"].map((key) => `registry.mirrors.m.hosts.0.${key}`),
  ]);
  expect(refusedIn({}, { containerd: { registry } })).toEqual([]);
});

it("refuses a version that is never installed, a proxy that no runtime gets, and a pool that does not exist", () => {
  const install = { versions: { runc: "1.1.5", cniPlugins: "1.1.1" } };
  const proxy = { http: "http://proxy.example" };
  expect(refusedIn({ method: "k3s", install })).toHaveLength(2);
  expect(refusedIn({ install }, { containerd: { enabled: false } })).toEqual(["join.install.versions.runc"]);
  expect(refusedIn({ proxy }, socket("unix:///run/cri-dockerd.sock"))).toEqual(["join.proxy"]);
  expect(refusedIn({ skipCloudInitFor: ["a", "b"] })).toEqual(["join.skipCloudInitFor.1"]);
});
