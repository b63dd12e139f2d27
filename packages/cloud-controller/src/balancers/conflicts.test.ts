import { BACK_END_ANNOTATION, type Service } from "@nodeyard/types";
import { expect, it } from "vitest";
import { findConflictingController } from "./conflicts.ts";
import { FINALIZER } from "./load-balancer.ts";

it.each<[string, string[], string | undefined]>([
  ["k3s", ["server"], "Add servicelb"],
  ["k3s", ["server", "--disable=servicelb"], undefined],
  ["k3s", ["server", "--disable", "traefik", "--disable", "servicelb"], undefined],
  ["k3s", ["server", "--disable", "traefik", "--node-label", "servicelb"], "Add servicelb"],
  ["k3s", ["agent"], undefined],
  ["rke2", ["server"], undefined],
  ["rke2", ["server", "--enable-servicelb", "true"], "Remove `enable-servicelb`"],
  ["rke2", ["server", "--enable-servicelb=false"], undefined],
])("reads %s %j", (distribution, args, fix) => {
  const node = { metadata: { name: "a", annotations: { [`${distribution}.io/node-args`]: JSON.stringify(args) } } };
  expect(findConflictingController({ metadata: { name: "web" } }, [node], "nginx")).toEqual(
    fix && expect.stringContaining(fix),
  );
});

const status = { loadBalancer: { ingress: [{ ip: "192.0.2.1" }] } };

it.each<[string, Omit<Service, "metadata">, object, string | undefined]>([
  ["nothing", {}, {}, undefined],
  ["an address", { status }, {}, "Another load balancer serves it"],
  ["upstream's finalizer", {}, { finalizers: [FINALIZER] }, "nodeyard.dev/load-balancer=nginx"],
  [
    "the other back end's annotation",
    {},
    { annotations: { [BACK_END_ANNOTATION]: "host" } },
    "nodeyard's host back end",
  ],
  ["our class and an address", { spec: { loadBalancerClass: "ours" }, status }, {}, undefined],
])("decides whether another controller serves a Service with %s", (_, service, metadata, message) => {
  expect(findConflictingController({ ...service, metadata: { name: "web", ...metadata } }, [], "nginx")).toEqual(
    message && expect.stringContaining(message),
  );
});
