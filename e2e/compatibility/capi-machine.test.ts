import { readFileSync } from "node:fs";
import { buildClusterApiOffer } from "@nodeyard/auto-nodes/node-types";
import { resolveInRepository } from "@nodeyard/lab";
import { isOwned, readClaim } from "@nodeyard/provider";
import { expect, it } from "vitest";
import { parseAllDocuments } from "yaml";
import { getMachineRef, getSecretRef } from "../../packages/capi-provider/src/machine/objects.ts";

const read = (path: string) =>
  parseAllDocuments(readFileSync(resolveInRepository(path), "utf8")).map((each) => each.toJS());
const [claim, stored] = read("e2e/compatibility/unreleased/capi-machine.yaml");
const [provider] = read("examples/node-provider-cluster-api.yaml");

it("a stored Machine and its Secret are found from their claim, and the claim from them", () => {
  const machine = { claim, location: claim.status.location };
  expect(stored.metadata).toMatchObject(getMachineRef(machine));
  expect(isOwned(stored, machine)).toBe(true);
  expect(getSecretRef(machine).name).toBe(stored.spec.bootstrap.dataSecretName);
  expect(readClaim(stored, provider)).toEqual({ metadata: claim.metadata, spec: claim.spec });
});

it("a template keeps its hash, so that an upgrade replaces no node", () => {
  const { clusterAPI: spec } = provider.spec;
  expect(buildClusterApiOffer(spec, spec.nodeTypes[1]).templateHash).toBe("db40475858b0956b");
});
