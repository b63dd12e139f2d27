import { expect, it } from "vitest";
import { type Listener, parsePlan, PLAN_KEY } from "../nginx/plan.ts";
import { renderServers } from "./configuration.ts";

const listener: Listener = {
  uid: "u",
  protocol: "TCP",
  port: 80,
  nodePort: 30_080,
  sourceRanges: [],
  isSticky: false,
  usesProxyProtocol: false,
  except: [],
};

it("closes a port to everyone when all its source ranges are IPv6", () => {
  const text = renderServers([{ ...listener, sourceRanges: ["2001:db8::/32"] }], ["10.0.0.1"]);
  expect([text.includes("deny all;"), text.includes("allow")]).toEqual([true, false]);
});

it("writes only source ranges that NGINX takes without a warning", () => {
  const sourceRanges = ["10.1.2.3/8", "10.1.255.3/20", "10.1.2.3/32", "255.255.255.255/31", "255.255.255.255/32"];
  expect(renderServers([{ ...listener, sourceRanges }], []).match(/(?<=allow ).*(?=;)/g)).toEqual([
    "10.0.0.0/8",
    "10.1.240.0/20",
    "10.1.2.3/32",
    "255.255.255.254/31",
  ]);
});

it("sends a Local Service with no pod nowhere, and not to every node", () => {
  expect(renderServers([{ ...listener, targets: [] }], ["10.0.0.1"])).not.toContain("10.0.0.1");
});

it.each<[string, object]>([
  ["a source range", { sourceRanges: ["10.0.0.0/8; include /etc/passwd"] }],
  ["a source range's second line", { sourceRanges: ["10.0.0.0/8\n}"] }],
  ["a target", { targets: ["unix:/run/containerd.sock"] }],
  ["a port", { port: "80; }" }],
  ["a protocol", { protocol: "TCP {" }],
])("takes no plan with text in %s", (_, change) => {
  const read = (own: object) =>
    parsePlan({ [PLAN_KEY]: JSON.stringify({ targets: [], listeners: [{ ...listener, ...own }] }) });
  expect([read({})?.listeners.length, read(change)]).toEqual([1, undefined]);
});

it.each<[Partial<Listener>, string[], string]>([
  [{}, ["10.0.0.1"], "server 10.0.0.1:30080 max_fails=2"],
  [{}, ["10.0.0.1"], "proxy_connect_timeout 20s;"],
  [{}, [], "server 127.0.0.1:1 down;"],
  [{ protocol: "UDP" }, [], "listen 80 udp reuseport;"],
  [{ isSticky: true }, [], "hash $remote_addr consistent;"],
  [{ usesProxyProtocol: true }, [], "proxy_protocol on;"],
])("renders %j with the targets %j as %s", (change, targets, line) => {
  expect(renderServers([{ ...listener, ...change }], targets)).toContain(line);
});

it("renders no option that a listener does not ask for", () => {
  expect(renderServers([listener], ["10.0.0.1", "10.0.0.2"])).not.toMatch(
    /deny|hash|udp|proxy_protocol|connect_timeout/,
  );
});
