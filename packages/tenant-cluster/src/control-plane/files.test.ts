import { expect, it } from "vitest";
import { createKeys } from "../pki/keys.ts";
import { CONFIG } from "../test-fixtures.ts";
import { buildFiles, listServerNames } from "./files.ts";

const keys = await createKeys();
const files = Object.entries(buildFiles(CONFIG, "team", { keys, cluster: {} }));

it("gives a CA's key only to the controller manager, and only that of the tenant's CA", () => {
  const findHolders = (key: string) => files.filter(([, spec]) => spec === key).map(([path]) => path);
  expect([keys.ca, keys.etcdCa, keys.frontProxyCa].map(({ key }) => findHolders(key))).toEqual([
    ["kube-controller-manager/ca.key"],
    [],
    [],
  ]);
});

it("gives only the API server a certificate for etcd or the front proxy", () => {
  const findIssued = (ca: object) =>
    files.filter(([, spec]) => typeof spec !== "string" && spec.authority === ca).map(([path]) => path);
  expect(findIssued(keys.etcdCa)).toEqual(["kube-apiserver/etcd-client.pem"]);
  expect(findIssued(keys.frontProxyCa)).toEqual(["kube-apiserver/front-proxy-client.pem"]);
});

it("names every way to the API server in its certificate", () => {
  const adminKubeconfigs = [{ secret: "a", context: "a", server: "https://flux.example/" }];
  const config = { ...CONFIG, endpoint: "api.example:6443", extraSANs: ["extra", "localhost"], adminKubeconfigs };
  expect(listServerNames(config, "team", ["203.0.113.1"])).toEqual([
    "kubernetes",
    "kubernetes.default",
    "kubernetes.default.svc",
    "kubernetes.default.svc.cluster.local",
    "10.96.0.1",
    "localhost",
    "127.0.0.1",
    "demo",
    "demo.team",
    "demo.team.svc",
    "api.example",
    "flux.example",
    "extra",
    "203.0.113.1",
  ]);
});
