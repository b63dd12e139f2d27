import { createSigningRequest, generateKeys } from "@nodeyard/service";
import type { MachineClaim } from "@nodeyard/types";
import { expect, it } from "vitest";
import { validateServingRequest } from "./certificates.ts";
import { computeNodeAddresses } from "./initialization.ts";

const { privateKey } = await generateKeys();
const addresses = [
  { type: "InternalIP", address: "10.0.0.10" },
  { type: "InternalDNS", address: "ip-10-0-0-10.Internal.example." },
  { type: "ExternalDNS", address: "vm.example" },
  { type: "Hostname", address: "vm" },
  // What a guest agent may report.
  { type: "InternalIP", address: "kubernetes.default.svc" },
  { type: "ExternalIP", address: "not:an:address" },
];
const claim = { metadata: { name: "node" }, status: { addresses } } as MachineClaim;

function problem(...names: string[]) {
  const pem = createSigningRequest(privateKey, { commonName: "system:node:node", organization: "system:nodes", names });
  const spec = { request: btoa(pem), signerName: "", usages: ["server auth"], groups: ["system:nodes"] };
  return validateServingRequest({ metadata: { name: "r" }, spec }, claim);
}

it("approves the node's name, and the names and addresses of its claim", () => {
  expect(problem("node", "ip-10-0-0-10.internal.example", "vm.example", "vm", "10.0.0.10")).toBeUndefined();
});

it.each(["other", "*.example", "a.vm.example", "node.example", "kubernetes.default.svc"])(
  "does not approve %s",
  (name) => {
    expect(problem("node", name)).toContain("DNS name");
  },
);

it("a Node gets its claim's Hostname in place of its own, and only once", () => {
  const node = (own: typeof addresses) => ({ metadata: { name: "node" }, status: { addresses: own } });
  const results = [[{ type: "Hostname", address: "node" }], addresses].map((own) =>
    computeNodeAddresses(node(own), claim),
  );
  expect(results).toEqual([addresses, addresses]);
});
