import { configSchema } from "@nodeyard/config/karpenter-shim";
import { expect, it } from "vitest";
import { configureProxy } from "./proxy.ts";

function renderCommands(join: object, criSocket?: string) {
  const config = configSchema.parse({ join, privateNodes: { joinNode: { nodeRegistration: { criSocket } } } });
  const settings = { join: config.join, joinNode: config.privateNodes.joinNode, kubelet: {} };
  return configureProxy({ settings, endpoint: "[fd00::1]:6443" }).join("\n");
}

it("does nothing without a proxy", () => expect(renderCommands({})).toBe(""));

it("exports both spellings, uses the HTTP proxy for HTTPS too, and bypasses it for the API server", () => {
  const direct = "localhost,127.0.0.1,fd00::1,.svc";
  expect(renderCommands({ proxy: { http: "http://p", noProxy: [".svc"] } }).split("\n")[0]).toBe(
    `export http_proxy=http://p HTTP_PROXY=http://p https_proxy=http://p HTTPS_PROXY=http://p no_proxy=${direct} NO_PROXY=${direct}`,
  );
});

it("escapes % for systemd, and sets no HTTP proxy from the HTTPS one", () => {
  const commands = renderCommands({ proxy: { https: "http://u:p%40@p" } });
  expect(commands).toContain('Environment="HTTPS_PROXY=http://u:p%%40@p"');
  expect(commands).not.toContain("HTTP_PROXY");
});

it.each([
  ["kubeadm", undefined, ["containerd"]],
  ["kubeadm", "/run/crio/crio.sock", ["crio"]],
  ["k3s", undefined, ["k3s-agent"]],
  ["rke2", "/run/containerd/containerd.sock", ["containerd", "rke2-agent"]],
])("%s with the socket %s gives the proxy to %j", (method, criSocket, units) => {
  expect(renderCommands({ method, proxy: { http: "http://p" } }, criSocket).match(/[\w-]+(?=\.service\.d)/g)).toEqual(
    units,
  );
});
