import { expect, it } from "vitest";
import { parseFlags } from "./flags.ts";

it("reads flags with a space or an equals sign", () => {
  expect(parseFlags(["--port", "1", "--health-port=2", "--no-leader-elect", "--namespace", "a"])).toMatchObject({
    port: 1,
    healthPort: 2,
    leaderElect: false,
    namespace: "a",
  });
});

it("has the documented defaults", () => {
  expect(parseFlags(["--namespace=a"])).toEqual({
    namespace: "a",
    port: 8443,
    healthPort: 8081,
    leaderElect: true,
    help: false,
  });
});

it.each([
  ["--port 0 --health-port 65535", { port: 0, healthPort: 65_535 }],
  ["--tls-cert-file c --tls-key-file k", { tlsFiles: { cert: "c", key: "k" } }],
  ["--tenant-kubeconfig f --tenant-service https://t:443", { tenantKubeconfig: "f", tenantService: "https://t:443" }],
])("reads %s", (line, flags) => expect(parseFlags(line.split(" "))).toMatchObject(flags));

it.each([
  ["--kubconfig x", "Did you mean --kubeconfig?"],
  ["--config --port 1", "Write a value after it: --config FILE."],
  ["--no-leader-elect=false", "takes no value"],
  ["--port http", "is not a port"],
  ["--port 65536", "is not a port"],
  ["--health-port 1.5", '--health-port "1.5" is not a port'],
  [`--namespace ${"a".repeat(64)}`, "is not a namespace"],
  ["--tenant-service http://tenant", "is not an address"],
  ["--tenant-service https://tenant/path", "is not an address"],
  ["--tls-key-file x", "go together"],
  ["--namespace Team_A", "is not a namespace"],
  ["--tls-cert-file x", "go together"],
  ["values.yaml", "write --config FILE"],
])("refuses %s", (line, message) => expect(() => parseFlags(line.split(" "))).toThrow(message));
