import { readFileSync } from "node:fs";
import { resolveInRepository } from "@nodeyard/lab";
import { expect, it } from "vitest";
import { parse } from "yaml";
import { findListing } from "../../packages/metal-provider/src/hosts/listing.ts";
import { getAddress, getHostKey, parseHost } from "../../packages/metal-provider/src/hosts/record.ts";

const read = (path: string) => parse(readFileSync(resolveInRepository(path), "utf8"));

it("a stored record of a host of BCM is understood, and found by its listing", () => {
  const host = parseHost(read("e2e/compatibility/unreleased/bcm-host.yaml"));
  expect([getAddress(host), getHostKey(host)]).toEqual(["192.0.2.7", "SHA256:pinned"]);
  expect(findListing([read("examples/node-provider-bcm.yaml")], host.metadata.name, "dgx")).toEqual(host.access);
});
