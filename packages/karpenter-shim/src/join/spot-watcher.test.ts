// Nothing here runs the watcher. e2e/auto-nodes/spot-watcher.test.ts does, against a stand-in.
import { spawnSync } from "node:child_process";
import type { CapacityType } from "@nodeyard/types";
import { expect, it } from "vitest";
import { buildSettings } from "../test-fixtures.ts";
import { buildJoinData } from "./join-data.ts";
import { TOKEN } from "./test-shell.ts";

function build(capacityType: CapacityType, config: object) {
  const target = { endpoint: "10.0.0.1:9345", caHashes: ["ab12"], cluster: "uid", version: "v1.34.3" };
  const machine = { pool: "pool", nodeName: "m", providerId: "nodeyard://team/m", token: TOKEN };
  const instanceType = { name: "small", maxPods: 110, kubeReserved: {}, capacityType };
  return buildJoinData({ ...target, ...machine, instanceType, settings: buildSettings({}, config) });
}

it.each([
  ["kubeadm", "kubelet", "/var/lib/kubelet/pki/kubelet-client-current.pem"],
  ["k3s", "k3s-agent", "/var/lib/rancher/k3s/agent/client-kubelet.crt"],
  ["rke2", "rke2-agent", "/var/lib/rancher/rke2/agent/client-kubelet.crt"],
])("gives only a spot machine the watcher under %s, in under 1.5 kB", (method, unit, certificate) => {
  const [spot, onDemand] = [build("spot", { join: { method } }), build("on-demand", { join: { method } })];
  expect(onDemand.script).not.toMatch(/spot|meta-data/);
  expect(spot.script).toContain(`WantedBy=${unit}.service`);
  expect(spot.script).toContain(`--cert ${certificate}`);
  expect(spawnSync("sh", ["-n"], { input: spot.script }).status).toBe(0);
  expect(spot.userdata.length - onDemand.userdata.length).toBeLessThan(1500);
});

it("reads the CA where the join puts it", () => {
  const { script } = build("spot", { privateNodes: { joinNode: { caCertPath: "/etc/own/ca.crt" } } });
  expect(script).toContain("--cacert /etc/own/ca.crt");
});
