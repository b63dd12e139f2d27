import type { ConfigMap } from "@nodeyard/types";
import { expect, it } from "vitest";
import { parse } from "yaml";
import { buildJoinObjects, computeDnsAddress } from "./join.ts";
import { SETTINGS } from "./test-fixtures.ts";

it.each([
  ["10.96.0.0/12", "10.96.0.10"],
  ["10.100.3.7/12", "10.96.0.10"],
  ["192.168.7.128/25", "192.168.7.138"],
])("the DNS address of %s is %s", (range, address) => {
  expect(computeDnsAddress(range)).toBe(address);
});

it("gives kubelets the DNS address and domain, also with CoreDNS off", () => {
  const network = { ...SETTINGS.network, clusterDomain: "no" };
  const addOns = { ...SETTINGS.addOns, coreDns: undefined };
  const objects = buildJoinObjects({ ...SETTINGS, network, addOns }, SETTINGS.endpoints.apiServer);
  const { data } = objects.find(({ object }) => object.metadata.name === "kubelet-config")!.object as ConfigMap;
  const config = parse(data!.kubelet!, { version: "1.1" });
  expect(config).toMatchObject({ clusterDNS: ["10.96.0.10"], clusterDomain: "no", rotateCertificates: true });
  expect(config).not.toHaveProperty("resolvConf");
});
