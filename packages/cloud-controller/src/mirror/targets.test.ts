import { configSchema } from "@nodeyard/config/cloud-controller";
import type { Node } from "@nodeyard/types";
import { expect, it } from "vitest";
import { parseLoadBalancer } from "../balancers/load-balancer.ts";
import { LocalTargets } from "../balancers/local-targets.ts";
import type { Context } from "../context.ts";
import { chooseTargets } from "./targets.ts";

const withAddress = (address: string) => ({ status: { addresses: [{ type: "InternalIP", address }] } });
const CLAIMS: Record<string, object> = {
  "claims/own": withAddress("10.0.0.1"),
  "claims/far": withAddress("10.96.0.1"),
  "claims/bare": {},
  "others/own": withAddress("10.0.0.2"),
};
const node = (name: string, claim: string, address = "10.0.0.99"): Node => ({
  metadata: { name },
  spec: { providerID: `nodeyard://${claim}` },
  ...withAddress(address),
});

const get = (key: string) => CLAIMS[key] && { metadata: { name: key.split("/")[1] }, spec: {}, ...CLAIMS[key] };

function choose(nodes: Node[], trustNodes: boolean) {
  const config = configSchema.parse({
    claimNamespace: "claims",
    loadBalancer: { host: { machineCidrs: ["10.0.0.0/16"], trustNodes } },
  });
  const context = { config, nodes: { list: () => nodes }, claims: { get } } as Context;
  const { route, warnings } = chooseTargets(
    context,
    parseLoadBalancer({ metadata: { name: "web" } }),
    new LocalTargets(),
  );
  return [route.targets, warnings.map(({ message }) => message).join()];
}

it.each<[string, Node, boolean, string]>([
  ["its claim's address", node("own", "claims/own"), false, "10.0.0.1"],
  ["its claim's address, even with trustNodes", node("own", "claims/own"), true, "10.0.0.1"],
  ["its own address with trustNodes, if its claim has none", node("bare", "claims/bare"), true, "10.0.0.99"],
])("the host sends a node's traffic to %s", (_, target, trustNodes, address) => {
  expect(choose([target], trustNodes)).toEqual([[address], ""]);
});

it.each<[string, Node, boolean, string]>([
  ["whose claim has no address", node("bare", "claims/bare"), false, "No MachineClaim has one"],
  ["that names another namespace's claim", node("own", "others/own"), false, "No MachineClaim has one"],
  ["that names another node's claim", node("other", "claims/own"), false, "No MachineClaim has one"],
  ["whose claim's address is outside machineCidrs", node("far", "claims/far"), true, "none in machineCidrs"],
  ["whose own address is outside machineCidrs", node("bare", "claims/bare", "10.96.0.1"), true, "none in machineCidrs"],
])("the host sends no traffic to a node %s", (_, target, trustNodes, message) => {
  expect(choose([target], trustNodes)).toEqual([[], expect.stringContaining(message)]);
});

it("uses no more nodes than one EndpointSlice holds", () => {
  const nodes = Array.from({ length: 1001 }, (_, index) => node(`n${index}`, "", `10.0.${index >> 8}.${index & 255}`));
  expect(choose(nodes, true)).toEqual([
    expect.objectContaining({ length: 1000 }),
    expect.stringContaining("only 1000 of the nodes"),
  ]);
});
