import { compareReleases, parseRelease } from "@nodeyard/auto-nodes/pools";
import { joinSchema } from "@nodeyard/config/karpenter-shim";
import { expect, it } from "vitest";
import { selectNodeVersion, VersionWindow } from "./version.ts";

it.each([
  ["v1.34.3", "v1.34.3"],
  ["v1.34.3+k3s2", "v1.34.3+k3s2"],
  ["v1.33.5-eks-113cf36", "v1.33.5"],
  ["v1.34.3+rke2r1; reboot", "v1.34.3"],
  ["$(reboot)", undefined],
])("reads %s as %s", (text, release) => expect(parseRelease(text)).toBe(release));

it("orders releases by their numbers, and then by their builds", () => {
  const ordered = ["v1.9.10", "v1.10.2", "v1.10.10", "v1.10.10+k3s2", "v1.10.10+k3s10", "v2.0.0"];
  expect(ordered.toReversed().sort(compareReleases)).toEqual(ordered);
});

it("follows a rolling upgrade only when the old version has not been seen for the delay", () => {
  let now = 0;
  const window = new VersionWindow(100, () => now);
  const seen = ["v1.33.9", "v1.33.10", "v1.33.9", "v1.33.10", "v1.33.10", "v1.32.0"].map((release) => {
    now += 60;
    return window.observe([release]);
  });
  expect(seen).toEqual(["v1.33.9", "v1.33.9", "v1.33.9", "v1.33.9", "v1.33.10", "v1.32.0"]);
});

const select = (server: string, join: object, kubelet = {}) =>
  selectNodeVersion(server, { join: joinSchema.parse(join), kubelet });
const KUBELET = { maxPods: 50 };

it.each([
  ["v1.31.0", {}, KUBELET, "v1.31.0"],
  ["v1.34.3+rke2r2", { method: "rke2" }, {}, "v1.34.3+rke2r2"],
  ["v1.31.5+k3s1", { method: "k3s" }, {}, "v1.31.5+k3s1"],
  ["v1.32.0+k3s1", { method: "k3s" }, KUBELET, "v1.32.0+k3s1"],
  ["v1.34.3", { method: "k3s", endpoint: "a:1" }, {}, "v1.34.3+k3s1"],
  ["v1.34.3", { method: "rke2", endpoint: "a:1" }, {}, "v1.34.3+rke2r1"],
])("for a server at %s, join %j and the kubelet config %j installs %s", (server, join, kubelet, version) => {
  expect(select(server, join, kubelet)).toBe(version);
});

it.each([
  ["v1.34.3+k3s1", {}, {}, "Set that to k3s"],
  ["v1.34.3+k3s1", { method: "rke2" }, {}, "Set that to k3s"],
  ["v1.34.3+k3s1", { endpoint: "a:1" }, {}, "Set that to k3s"],
  ["v1.34.3", { method: "k3s" }, {}, "Set that to kubeadm"],
  ["v1.30.9", {}, {}, "Upgrade it to 1.31"],
  ["v1.31.5+k3s1", { method: "k3s" }, KUBELET, "cannot take kubelet.config"],
])("a server at %s cannot be joined with %j and the kubelet config %j", (server, join, kubelet, fix) => {
  expect(select(server, join, kubelet)).toEqual({ reason: "NotJoinable", message: expect.stringContaining(fix) });
});
